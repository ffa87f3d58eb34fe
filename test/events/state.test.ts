import { Schema } from "effect"
import { afterAll, expect, test } from "vitest"
import { Subagent } from "#api/subagent"
import { nesting, unheld } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { isRunEnd } from "#lab/wire"
import { definition } from "../plugins/rpc"
import { rootWith } from "../sessions"
import { asking, colour, drained, phases, stateChanges, settled, shows, trees } from "./stream"

// Asks for permission outside any tool call, and gives up on the ask when told to.
const impatient = `import { Effect, Fiber } from "effect"
  export default {
    id: "impatient",
    effect: (ctx) => {
      let asking
      return ctx.rpc.register(${definition("impatient", ["ask", "giveUp"])}, {
        ask: (input) => Effect.sync(() => void (asking = Effect.runFork(ctx.permission.assert(input)))),
        giveUp: () => Effect.asVoid(Fiber.interrupt(asking)),
      })
    },
  }`

const lab = await sharedLab({ config: [nesting, asking], files: { ".opencode/plugins/impatient.js": impatient } })

const answers = (session) => session.respond((step) => step.text("Done.").end())
const write = (session) => session.call("write", { path: `${session.id}.txt`, content: "text" })

async function family(input = {}, made = lab.root()) {
  const root = await made
  const child = await root.spawn({ agent: "manager", ...input })
  return { root, child, grandchild: await child.spawn(input) }
}

test("a root without children has a tree too", async () => {
  const root = await lab.root()
  const idle = { rootSessionID: root.id, state: "idle", active: 0, needsInput: [], alerts: 0, cost: 0 }
  expect(await root.snapshot()).toEqual({ tree: idle, sessions: [] })
  await root.call("shell", { command: "true" })
  await settled(root)
  expect(trees(root)).toEqual([{ ...idle, state: "working" }, idle])
  expect(stateChanges(root)).toEqual([])
})

test("a child's record goes from running to idle, and the snapshot gives the same record", async () => {
  const root = await lab.root()
  const child = await root.spawn({ description: "Count sheep" })
  const common = { sessionID: child.id, parentID: root.id, rootSessionID: root.id, agent: "general" }
  expect(await child.reaches("running")).toMatchObject({ ...common, description: "Count sheep" })
  await child.call("read", { path: "absent.txt" })
  await child.finish()
  const { previous, ...record } = await child.reaches("idle")

  expect(record).toEqual({
    ...common,
    description: "Count sheep",
    model: "lab/m",
    state: "idle",
    outcome: "succeeded",
    ending: { reason: "completed" },
    lastActivity: new Date(child.events().findLast(isRunEnd).created).toISOString(),
    pendingInbox: 0,
    failedTools: ["read"],
    tokens: { input: 200, output: 20, reasoning: 0, cache: { read: 0, write: 0 } },
    cost: 0,
  })
  expect([stateChanges(child)[0].previous, previous]).toEqual([undefined, "running"])
  await settled(root)
  expect(await child.record()).toEqual(record)
  expect(trees(root).map((tree) => `${tree.state} ${tree.active}`)).toEqual([
    "working 0",
    "working 1",
    "working 0",
    "idle 0",
  ])
})

test("any session of a tree names its snapshot, and an unknown one is a typed error", async () => {
  const { root, child, grandchild } = await family()
  await grandchild.step()
  for (const session of [root, child, grandchild])
    expect(await session.snapshot()).toMatchObject({
      tree: { rootSessionID: root.id, state: "working", active: 2, needsInput: [] },
      sessions: [
        { sessionID: child.id, parentID: root.id, state: "running", tool: { name: "subagent" } },
        { sessionID: grandchild.id, parentID: child.id, rootSessionID: root.id, state: "running" },
      ],
    })
  await expect(lab.session("ses_unknown").snapshot()).rejects.toMatchObject({
    body: { type: "not_found", data: { sessionID: "ses_unknown" } },
  })
  await expect(lab.http.rpc("subagent", "snapshot", {})).rejects.toMatchObject({ body: { type: "rpc.invalid_input" } })
  await root.interrupt()
  await settled(root)
  expect((await root.snapshot()).sessions.map((each) => each.outcome)).toEqual(["interrupted", "interrupted"])
})

test("a child that retries shows the attempt and the cause, then runs, and never needs input", async () => {
  const root = await lab.root()
  const child = await root.spawn()
  ;(await child.step()).fail(429, { message: "Slow down" })
  expect((await child.reaches("retrying")).retry).toMatchObject({
    attempt: 2,
    error: expect.stringContaining("Slow down"),
  })
  ;(await child.step()).fail(500, { message: "Broken" })
  const step = await child.step()
  expect((await child.record()).retry).toEqual({ attempt: 3, error: expect.stringContaining("Broken"), inMs: 0 })
  step.text("Back.")
  expect((await child.reaches("running")).retry).toBeUndefined()
  step.end()
  await settled(root)
  expect(child.states()).toEqual(["running", "retrying", "running", "idle"])
  expect(phases(root)).toEqual(["working", "idle"])
})

test("a failed run has its error, and the next run has neither that nor its outcome", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  ;(await child.step()).fail(401, { message: "Bad key" })
  const failed = { outcome: "failed", error: expect.stringContaining("Bad key") }
  expect(await child.reaches("idle")).toMatchObject(failed)
  await settled(root)
  expect(await child.record()).toMatchObject(failed)

  await root.spawn({ sessionID: child.id, background: true })
  const running = await child.reaches("running")
  expect([running.previous, running.outcome, running.error]).toEqual(["idle", undefined, undefined])
  await child.finish()
  expect(await child.reaches("idle")).toMatchObject({ outcome: "succeeded" })
  expect(stateChanges(child).at(-1).error).toBeUndefined()
})

test("a grandchild's permission ask shows on it and on the tree, until it is answered", async () => {
  const { root, child, grandchild } = await family()
  await grandchild.call("shell", { command: "echo allowed without an ask" })
  write(grandchild)
  const ask = await grandchild.ask()
  const open = { kind: "permission", requestID: ask.request.id }
  const tree = await shows(root, "needs_input")
  expect(tree).toMatchObject({ active: 2, needsInput: [{ sessionID: grandchild.id, ...open }] })
  expect((await grandchild.reaches("needs_input")).needsInput).toEqual({
    ...open,
    summary: `edit: ${grandchild.id}.txt`,
  })
  expect(await root.snapshot()).toMatchObject({ tree, sessions: [{ state: "running" }, { needsInput: open }] })

  await ask.allow()
  ;[child, grandchild].forEach(answers)
  await settled(root)
  expect(phases(root)).toEqual(["working", "needs_input", "working", "idle"])
  expect(grandchild.states()).toEqual(["running", "needs_input", "running", "idle"])
  expect(child.states()).toEqual(["running", "idle"])
})

test("the tree lists the asks of the root and of its children, and needs input until the last is answered", async () => {
  const root = await lab.root()
  const child = await root.spawn({ agent: "manager", background: true })
  child.call("question", colour)
  const question = await child.question()
  expect((await child.reaches("needs_input")).needsInput).toMatchObject({ kind: "question", summary: "Which colour?" })
  const written = write(root)
  const ask = await root.ask()
  const asked = { sessionID: child.id, kind: "question", requestID: question.form.id }
  expect((await root.snapshot()).tree.needsInput).toEqual([
    { sessionID: root.id, kind: "permission", requestID: ask.request.id },
    asked,
  ])
  await ask.allow()
  await written
  expect((await root.snapshot()).tree).toMatchObject({ state: "needs_input", needsInput: [asked] })
  await question.answer("Red")
  await child.finish()
  await settled(root)
  expect(phases(root)).toEqual(["working", "needs_input", "working", "idle"])
})

const asks = {
  permission: (child) => (write(child), child.ask()),
  question: (child) => (child.call("question", colour), child.question()),
}

test.each([
  ["permission", "rejected without a message", (ask) => ask.reject()],
  ["permission", "interrupted", (_, child) => child.interrupt()],
  ["question", "dismissed", (ask) => ask.dismiss()],
  ["question", "interrupted", (_, child) => child.interrupt()],
])("a %s ask that is %s leaves the child idle and interrupted, whatever its run before gave", async (kind, _, end) => {
  const root = await lab.root()
  const child = await root.spawn({ agent: "manager", background: true })
  await child.finish()
  await settled(root)
  await child.prompt("Once more.")
  const ask = await asks[kind](child)
  await shows(root, "needs_input")
  await end(ask, child)

  expect(await child.reaches("idle")).toMatchObject({ outcome: "interrupted" })
  await root.notice(child, { nth: 2 })
  await settled(root)
  expect(await root.snapshot()).toMatchObject({
    tree: { state: "idle", active: 0, needsInput: [] },
    sessions: [{ state: "idle", outcome: "interrupted" }],
  })
  expect(child.states()).not.toContain("claimed")
})

test("an ask that is rejected with a message lets the run go on", async () => {
  const root = await lab.root()
  const child = await root.spawn()
  await (await asks.permission(child)).reject("Not there.")
  await child.finish()
  expect(await child.reaches("idle")).toMatchObject({ outcome: "succeeded", failedTools: ["write"] })
  expect(child.states()).toEqual(["running", "needs_input", "running", "idle"])
})

test("an ask from outside a run outlasts that run, as it does in opencode's own list", async () => {
  const root = await lab.root()
  const child = await root.spawn()
  const step = await child.step()
  await lab.http.post(`/session/${child.id}/permission`, { action: "edit", resources: ["outside.txt"] })
  step.text("Done.").end()
  await child.result
  const ask = await child.ask()
  expect((await root.snapshot()).tree).toMatchObject({ state: "needs_input", active: 0 })
  await ask.allow()
  expect(await child.reaches("idle")).toMatchObject({ previous: "needs_input", outcome: "succeeded" })
  await settled(root)
})

test("an ask that a plugin gives up on is withdrawn, though no event says so", async () => {
  const root = await lab.root()
  const child = await lab.root({ parentID: root.id })
  await lab.http.rpc("impatient", "ask", { sessionID: child.id, action: "edit", resources: ["plugin.txt"] })
  await shows(root, "needs_input")
  await lab.http.rpc("impatient", "giveUp", {})
  await shows(root, "idle")
  expect((await lab.http.get(`/session/${child.id}/permission`)).data).toEqual([])
  expect(await child.reaches("idle")).toMatchObject({ previous: "needs_input" })
})

test.each([
  ["succeeds", (child) => child.finish()],
  ["fails", async (child) => (await child.step()).fail(401)],
  ["is interrupted", (child) => child.step().then(() => child.interrupt())],
  ["is deleted", (child) => child.step().then(() => child.remove())],
])("the tree is not idle between a background child that %s and its parent's waking", async (_, end) => {
  const root = await rootWith(lab, "unheld", unheld)
  await end(await root.spawn({ background: true }))
  await lab.until("the root's second run", () => root.events("session.execution.succeeded").length === 2)
  await settled(root)
  expect(phases(root)).toEqual(["working", "idle"])
})

test.each([
  ["ends", (grandchild) => grandchild.finish()],
  ["is deleted", (grandchild) => grandchild.remove()],
])("a result climbs a tree of idle sessions without a gap when a grandchild %s", async (_, end) => {
  const { root, child, grandchild } = await family({ background: true }, rootWith(lab, "unheld", unheld))
  await child.finish("It goes on below.")
  await root.notice(child)
  await root.idle()
  expect(await child.reaches("waiting")).toMatchObject({ outcome: "succeeded" })
  expect((await root.snapshot()).tree).toMatchObject({ state: "working", active: 1 })

  await end(grandchild)
  await child.finish("Now it is done.")
  await root.notice(child, { nth: 2 })
  await settled(root)
  expect(phases(root)).toEqual(["working", "idle"])
  expect(child.states()).toEqual(["running", "waiting", "running", "idle"])
})

test("a run that wakes nobody leaves its parent waiting and then idle, and never running", async () => {
  const { root, child, grandchild } = await family()
  ;[child, grandchild].forEach(answers)
  await child.result
  await settled(root)
  const before = stateChanges(child).length
  await grandchild.prompt("Once more.")
  await child.notice(grandchild)
  await settled(root)
  expect(stateChanges(child).slice(before)).toMatchObject([
    { state: "waiting", previous: "idle" },
    { state: "idle", previous: "waiting", pendingInbox: 1 },
  ])
  expect(phases(root)).toEqual(["working", "idle", "working", "idle"])
})

test("a background shell leaves its child waiting and the tree idle, and its end wakes both", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  await child.call("shell", { command: `until [ -e ${child.id} ]; do sleep 0.05; done`, background: true })
  await child.finish()
  await child.reaches("waiting")
  await settled(root)
  expect(await root.snapshot()).toMatchObject({ tree: { state: "idle", active: 0 }, sessions: [{ state: "waiting" }] })

  lab.sandbox.write(child.id, "")
  await child.finish()
  await root.notice(child, { nth: 2 })
  await settled(root)
  expect(child.states()).toEqual(["running", "waiting", "running", "idle"])
  expect(phases(root)).toEqual(["working", "idle", "working", "idle"])
})

test("a child that is deleted with work and an ask below it leaves no ghost", async () => {
  const { root, child, grandchild } = await family({ background: true })
  await child.call("shell", { command: "sleep 600", background: true })
  await child.prompt("Queued.", { delivery: "queue" })
  await asks.permission(grandchild)
  await child.remove()
  await root.notice(child)
  await settled(root)

  expect(await root.snapshot()).toEqual({ tree: trees(root).at(-1), sessions: [] })
  expect(trees(root).at(-1)).toMatchObject({ state: "idle", active: 0, needsInput: [] })
  for (const session of [child, grandchild]) {
    const types = session.events().map((event) => event.type)
    const late = types.slice(types.indexOf("session.deleted"))
    expect(late.filter((type) => /^rpc|status|execution/.test(type))).toEqual([])
    await expect(session.snapshot()).rejects.toMatchObject({ body: { type: "not_found" } })
  }
})

test("children that are prompted and deleted at the same moment leave no ghost", async () => {
  const root = await lab.root()
  const children = await Promise.all(Array.from({ length: 8 }, () => lab.root({ parentID: root.id })))
  await Promise.all(children.map((child) => child.prompt("Start.")))
  await Promise.allSettled(children.flatMap((child) => [child.remove(), child.prompt("Too late.")]))
  await settled(root, ...children)
  expect(await root.snapshot()).toMatchObject({ tree: { state: "idle", active: 0 }, sessions: [] })
})

test("the tree of a root that is deleted at work ends idle", async () => {
  const { root, grandchild } = await family({ background: true })
  await asks.permission(grandchild)
  await root.remove()
  await root.event("session.deleted")
  await drained(lab)
  expect(trees(root).at(-1)).toMatchObject({ state: "idle", active: 0, needsInput: [] })
})

afterAll(function checkEveryEventOfThisFile() {
  const last = new Map()
  for (const { type, data } of lab.events.all.filter((event) => event.type.startsWith("rpc.subagent."))) {
    const name = type.split(".")[2]
    Schema.decodeUnknownSync(Subagent.Rpc.events[name].schema)(data, { onExcessProperty: "error" })
    const key = `${name} ${data.sessionID ?? data.rootSessionID}`
    if (name === "tree") expect(data).not.toEqual(last.get(key))
    if (name === "state" && last.has(key)) expect(data.previous).toBe(last.get(key).state)
    if (name === "state") expect(data.state).not.toBe(data.previous)
    last.set(key, data)
  }
})
