import { expect, test } from "vitest"
import { nesting } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { isRunEnd } from "#lab/wire"
import { asking, eventfulRun, settled, statuses } from "./stream"

const lab = await sharedLab({ config: [nesting, asking] })

const data = (session) => session.events("session.status").map((event) => event.data)

test("each session of a run goes busy and idle, retries show between, and an ask changes nothing", async () => {
  const { root, child, grandchild } = await eventfulRun(lab)
  const next = grandchild.events("session.retry.scheduled").map((event) => event.data.at)
  const [busy, idle] = [{ type: "busy" }, { type: "idle" }]

  expect(data(root)).toEqual([busy, idle].map((status) => ({ sessionID: root.id, status })))
  expect(data(child)).toEqual(
    [busy, idle].map((status) => ({ sessionID: child.id, parentID: root.id, rootSessionID: root.id, status })),
  )
  expect(data(grandchild)).toEqual(
    [
      busy,
      { type: "retry", attempt: 2, message: expect.stringContaining("Scripted error 429"), next: next[0] },
      { type: "retry", attempt: 3, message: expect.stringContaining("Scripted error 500"), next: next[1] },
      busy,
      idle,
    ].map((status) => ({ sessionID: grandchild.id, parentID: child.id, rootSessionID: root.id, status })),
  )
  expect(lab.events.all.filter((event) => event.type === "session.idle")).toEqual([])
})

test.each([
  ["fails", async (root) => (await root.step()).fail(401), ["busy", "idle"]],
  ["is interrupted", (root) => root.step().then(() => root.interrupt()), ["busy", "idle"]],
  [
    "ends on a rejected ask",
    async (root) => {
      root.call("write", { path: "refused.txt", content: "" })
      await (await root.ask()).reject()
    },
    ["busy", "idle"],
  ],
  [
    "is interrupted while it waits to retry",
    async (root) => {
      ;(await root.step()).fail(429, { retryAfterMs: 600_000 })
      await root.event("session.retry.scheduled")
      await root.interrupt()
    },
    ["busy", "retry", "idle"],
  ],
  [
    "fails after a retry",
    async (root) => {
      ;(await root.step()).fail(500)
      ;(await root.step()).fail(401)
    },
    ["busy", "retry", "idle"],
  ],
])("a run that %s leaves its session idle", async (_, play, expected) => {
  const root = (await lab.root()).hold()
  await root.prompt("Go.")
  await play(root)
  await root.event(isRunEnd)
  await settled(root)
  expect(statuses(root)).toEqual(expected)
})

test("a session that is deleted in mid-run goes idle first, and has no status afterwards", async () => {
  const root = await lab.root()
  const child = await root.spawn({ agent: "manager", background: true })
  const grandchild = await child.spawn({ background: true })
  await grandchild.step()
  await child.remove()
  await root.notice(child)
  await settled(root)
  for (const session of [child, grandchild]) {
    const order = session.events().flatMap((event) => event.data.status?.type ?? event.type.match(/deleted/) ?? [])
    expect(order).toEqual(["busy", "idle", "deleted"])
  }
})

test("with many sessions at once, each status follows the event that caused it and never repeats", async () => {
  const root = await lab.root()
  const children = await Promise.all(Array.from({ length: 12 }, () => lab.root({ parentID: root.id })))
  children.forEach((child) => child.respond((step) => step.text("Done.").end()))
  await Promise.all(
    children.map(async (child) => {
      for (const text of ["One.", "Two.", "Three."]) await child.prompt(text).then(() => child.idle())
    }),
  )
  await lab.until("the last status", () => children.every((child) => statuses(child).length === 6))

  for (const child of children) {
    const events = child.events()
    const causes = events.filter((event) => event.type.startsWith("session.execution."))
    const early = child
      .events("session.status")
      .filter((status, n) => events.indexOf(status) < events.indexOf(causes[n]))
    expect(early).toEqual([])
    expect(statuses(child)).toEqual(["busy", "idle", "busy", "idle", "busy", "idle"])
  }
})
