import { describe, expect, test } from "vitest"
import { nesting } from "#lab/config"
import { importChild } from "#lab/import"
import { sql } from "#lab/store"
import { needs, sharedLab } from "#lab/vitest"
import { aLineWith, anyOf, endedBy, inLine, number, READING, REFUSAL, RESULT, STOP } from "../facts"
import { finished, hung } from "../sessions"
import { endlessShell, ok, range, records, refused, statusOf, together, trusted } from "./support"

const lab = await sharedLab({ config: nesting })

const cancel = (caller, child) => caller.call("subagent_cancel", { sessionID: child.id })
const remove = (caller, child) => caller.call("subagent_remove", { sessionID: child.id })
const exists = (session) =>
  session.info().then(
    () => true,
    () => false,
  )

/** A hung manager with queued input, a background shell, and a background child that is stuck in a shell. */
async function busyTree(root) {
  const manager = await root.spawn({ agent: "manager", background: true, description: "Run the audit" })
  const grandchild = await manager.spawn({ background: true })
  const shells = [await endlessShell(lab, manager, { background: true }), await endlessShell(lab, grandchild)]
  const step = await manager.step()
  const queued = await manager.prompt("Do this next.", { delivery: "queue" })
  return { manager, grandchild, shells, step, queued }
}

describe("subagent_cancel", () => {
  needs("inbox")(
    "it asks, stops the subtree with its shells and queued input, and all of it stays stopped",
    async () => {
      const root = await lab.root()
      const bystander = await hung(root)
      const { manager, grandchild, shells, step, queued } = await busyTree(root)
      const call = cancel(root, manager)
      const ask = await root.ask()
      expect(ask.request).toMatchObject({
        action: "subagent_cancel",
        save: ["manager"],
        metadata: { sessionID: manager.id, description: "Run the audit", descendants: 1, queued: 1, shells: 2 },
      })
      expect([step.open, ...shells.map((alive) => alive())]).toEqual([true, true, true])

      const since = lab.events.mark()
      await ask.allow()
      const text = await ok(call)
      const ended = endedBy(text)
      const runs = ended.filter((line) => !line.includes(queued.id))
      for (const { id } of [manager, grandchild]) expect(runs).toEqual(aLineWith(id))
      expect(ended).toEqual(aLineWith(queued.id, "Do this next."))
      expect(ended.filter((line) => line.includes("sleep 600"))).toHaveLength(2)
      await lab.poll("the shells to end", () => !shells.some((alive) => alive()))

      expect(await ok(cancel(root, manager))).toMatch(STOP.nothing)
      expect(records(await ok(root.call("session_status")))).toMatchObject([
        { sessionID: bystander.id, state: "running" },
        { sessionID: grandchild.id, state: "idle", outcome: "interrupted", pendingInbox: 0 },
        { sessionID: manager.id, state: "idle", outcome: "interrupted", pendingInbox: 0 },
      ])
      const woken = lab.events.since(since).filter((event) => event.type === "session.execution.started")
      expect(woken).toEqual([])
      expect([...(await root.notices()), ...(await manager.notices())]).toEqual([])
      expect(root.events("permission.asked")).toHaveLength(1)

      await ok(root.call("subagent_send", { sessionID: manager.id, prompt: "Start over." }))
      expect((await manager.finish()).request.text).not.toContain("Do this next.")
      expect((await root.notice(manager)).state).toBe("completed")
    },
  )

  needs("shells")("a child whose run has ended is still stopped, for its background shell", async () => {
    const root = await lab.root(trusted)
    const child = await root.spawn({ background: true })
    const alive = await endlessShell(lab, child, { background: true })
    await child.finish()
    expect((await statusOf(root, child)).state).toBe("waiting")
    expect(endedBy(await ok(cancel(root, child)))).toEqual(aLineWith("sleep 600"))
    await lab.poll("the shell to end", () => !alive())
    expect(await statusOf(root, child)).toMatchObject({ state: "idle", outcome: "succeeded", pendingInbox: 0 })
  })

  test("it ends a retry delay and an open ask", async () => {
    const root = await lab.root(trusted)
    const retrying = await hung(root)
    retrying.hanging.fail(429, { retryAfterMs: 600_000 })
    await retrying.event("session.retry.scheduled")
    const asking = await root.spawn({ background: true })
    lab.sandbox.write("secret.env", "KEY=1")
    void asking.call("read", { path: "secret.env" })
    await asking.ask()
    for (const child of [retrying, asking]) {
      await ok(cancel(root, child))
      expect(await statusOf(root, child)).toMatchObject({ state: "idle", outcome: "interrupted" })
    }
    expect((await lab.http.get(`/session/${asking.id}/permission`)).data).toEqual([])
  })

  test.for(["subagent_cancel", "subagent_remove"])(
    "a parent that survives %s of its child gets one cancelled result",
    async (tool) => {
      const root = await lab.root(trusted)
      const manager = await root.spawn({ agent: "manager", background: true })
      const background = await hung(manager)
      const foreground = await hung(manager, { background: false })
      await ok(root.call(tool, { sessionID: background.id }))
      await ok(root.call(tool, { sessionID: foreground.id }))
      expect(await refused(foreground.result)).toMatch(inLine(RESULT.cancelled, `(sessionID: ${foreground.id})`))
      expect(await manager.notices()).toMatchObject([{ childID: background.id, state: "cancelled" }])
    },
  )

  needs("inbox")("a child that the user interrupted has only its parked input to drop", async () => {
    const root = await lab.root(trusted)
    const child = await hung(root)
    const parked = await child.prompt("Parked.", { delivery: "queue" })
    await child.interrupt()
    await root.notice(child)
    await child.idle()
    const text = await ok(cancel(root, child))
    expect(endedBy(text)).toEqual([expect.stringContaining(parked.id)])
    expect(await child.inbox()).toEqual([])
  })

  needs("inbox")("it names what it cannot drop, ends the rest, and can be repeated", async () => {
    const root = await lab.root(trusted)
    const child = await hung(root)
    const [stuck, loose] = [await child.prompt("Stuck."), await child.prompt("Loose.")]
    sql(
      lab,
      `create trigger keep before delete on session_inbox when old.id = '${stuck.id}' begin select raise(ignore); end`,
    )
    const text = await ok(cancel(root, child))
    expect(text.split("\n")).toEqual([
      expect.stringMatching(inLine(STOP.inPart, "subagent_cancel")),
      expect.stringMatching(inLine(STOP.failed, stuck.id, child.id, '"Stuck."')),
      ...endedBy(text),
    ])
    expect(endedBy(text)).toEqual([expect.stringContaining(child.id), expect.stringContaining(loose.id)])
    sql(lab, "drop trigger keep")
    expect(endedBy(await ok(cancel(root, child)))).toEqual(aLineWith(stuck.id))
  })

  test("cancels and removes of one subtree in one step all end, and leave nothing", async () => {
    const root = await lab.root(trusted)
    const { manager, grandchild, shells } = await busyTree(root)
    await root.hold().prompt("Stop them.")
    const tools = ["subagent_cancel", "subagent_remove"]
    const calls = tools.flatMap((tool) => [manager, grandchild].map(({ id }) => [tool, { sessionID: id }]))
    const outcomes = [STOP.cancelled, STOP.nothing, STOP.removed, REFUSAL.deleted, REFUSAL.notYours]
    for (const result of await together(root, calls)) expect(result.split("\n")[0]).toMatch(anyOf(...outcomes))
    await lab.poll("the shells to end", () => !shells.some((alive) => alive()))
    expect([await root.children(), await root.notices()]).toEqual([[], []])
  })

  test("a child that finishes while the ask is open keeps its result", async () => {
    const root = await lab.root()
    const child = await hung(root)
    const call = cancel(root, child)
    const ask = await root.ask()
    child.hanging.text("Just in time.").end()
    await root.notice(child)
    await child.idle()
    await ask.allow()
    expect(await ok(call)).toMatch(STOP.nothing)
    expect((await call).request.news).toContain("Just in time.")
  })
})

describe("subagent_remove", () => {
  test("it stops and deletes the subtree, and nothing of it is left to report", async () => {
    const root = await lab.root(trusted)
    const { manager, grandchild, shells } = await busyTree(root)
    const text = await ok(remove(root, manager))
    expect(text).toMatch(inLine(STOP.removed, manager.id, number(1)))
    expect(text).toMatch(inLine(STOP.deleted, grandchild.id))
    await lab.poll("the shells to end", () => !shells.some((alive) => alive()))
    expect([await exists(manager), await exists(grandchild)]).toEqual([false, false])
    expect(await ok(root.call("session_status"))).toMatch(READING.noSubagents)
    expect(await refused(remove(root, manager))).toMatch(REFUSAL.notYours)
    expect(await root.notices()).toEqual([])
  })

  test("it asks about an idle child too, takes more than 50 descendants, and spares a fork", async () => {
    const root = await lab.root()
    const child = await finished(root)
    const copy = await root.launch("subagent_fork", { sessionID: child.id, prompt: "Go on.", background: true })
    const below = await Promise.all(range(55).map(() => importChild(child, ["Task", "Answer"])))
    const call = remove(root, child)
    const ask = await root.ask()
    expect(ask.request).toMatchObject({ action: "subagent_remove", metadata: { descendants: 55, queued: 0 } })
    await ask.allow()
    await ok(call)
    expect(await Promise.all([child, ...below].map(exists))).not.toContain(true)
    expect((await statusOf(root, copy)).state).toBe("running")
  })
})

describe.for(["subagent_cancel", "subagent_remove"])("the ask of %s", (tool) => {
  test("a refusal changes nothing, with or without a message", async () => {
    const root = await lab.root()
    const child = await hung(root)
    await child.prompt("Queued.", { delivery: "queue" })
    for (const message of ["Leave it be", undefined]) {
      const call = root.call(tool, { sessionID: child.id })
      await (await root.ask()).reject(message)
      expect(await refused(call)).toMatch(message ? inLine(REFUSAL.unchanged, message) : "declined")
    }
    expect(await statusOf(root, child)).toMatchObject({ state: "running", pendingInbox: 1 })
    expect(child.hanging.open).toBe(true)
  })

  test("a tree that grows while it is open is asked about again", async () => {
    const root = await lab.root()
    const manager = await root.spawn({ agent: "manager", background: true })
    const call = root.call(tool, { sessionID: manager.id })
    const first = await root.ask()
    const grandchild = await hung(manager)
    await first.allow()
    const second = await root.ask()
    await manager.prompt("Newer input.", { delivery: "queue" })
    await second.allow()
    const third = await root.ask()
    expect(
      [first, second, third].map(({ request }) => [request.metadata.descendants, request.metadata.queued]),
    ).toEqual([
      [0, 0],
      [1, 0],
      [1, 1],
    ])
    expect(grandchild.hanging.open).toBe(true)
    await third.allow()
    expect(endedBy(await ok(call))).toEqual(aLineWith(grandchild.id))
  })

  test("a child that is deleted while it is open is reported as deleted", async () => {
    const root = await lab.root()
    const child = await hung(root)
    const call = root.call(tool, { sessionID: child.id })
    const ask = await root.ask()
    await child.remove()
    await ask.allow()
    expect(await refused(call)).toMatch(inLine(child.id, REFUSAL.deleted))
  })
})
