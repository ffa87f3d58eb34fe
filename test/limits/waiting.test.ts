import { expect, test } from "vitest"
import { rescueAfter, stallAfter } from "#lab/config"
import { modelOn } from "#lab/protocols"
import { sql } from "#lab/store"
import { ownLab, sharedLab } from "#lab/vitest"
import { hung } from "../sessions"
import { base, launchAll, rootUnder, supervision, task, turn } from "./support"

const lab = await sharedLab({ config: base })

/** Anthropic's protocol ends a call before the step, so a leaf is launched while the stream hangs in the next call. */
async function hungAfterLaunch(...config) {
  const root = await rootUnder(lab, { limits: { running: 1 } }, ...config)
  const middle = await hung(root, { agent: "manager", model: modelOn("anthropic") })
  middle.hanging.mute().call("subagent", task("Leaf")).toolInput("write", '{"path":"a.md","content":"Half')
  const leaf = await lab.until("the leaf", async () => (await middle.children())[0])
  return { root, middle, leaf }
}

test("a parent that hangs after a launch gives its slot to that child, and is rescued with the child's result", async () => {
  const { root, middle, leaf } = await hungAfterLaunch(rescueAfter("1 second"))
  await leaf.finish("The leaf's answer.")
  const { request } = await middle.finish()
  expect(request.text).toMatch(/The leaf's answer\.[^]*Half/)
  expect((await root.rested()).map((record) => record.outcome)).toEqual(["succeeded", "succeeded"])
})

test("with rescue off, the root is told that such a parent is stalled", async () => {
  const { root, middle } = await hungAfterLaunch(stallAfter("1 second"))
  expect((await root.notice(middle)).state).toBe("stalled")
  await root.remove()
})

test("`duration` counts a wait for a child whose only work is a background shell", async () => {
  const root = await rootUnder(lab, { limits: { duration: "8s" } })
  const middle = await hung(root, { agent: "manager" })
  const [leaf] = await launchAll(lab, middle, middle.hanging, ["Leaf"])
  await leaf.call("shell", { command: "tail -f /dev/null", background: true })
  await leaf.finish()
  middle.respond((step) => step.call("subagent_wait", { sessionIDs: [leaf.id] }).end())
  await root.notice(middle, { state: "cancelled" })
  expect((await middle.record()).ending).toMatchObject({ reason: "limit", cause: "duration" })
})

test("`duration` counts the time of a step that a crash cut off", async () => {
  const own = await ownLab({ service: true, config: supervision({ limits: { duration: "1 minute" } }) })
  const child = await hung(await own.root())
  const used = () =>
    sql(own, `select value ->> '$.used.duration' as ms from kv where key like '%${child.id}/ledger'`)[0]?.ms ?? 0
  await own.poll("three seconds to be on record", () => used() >= 3000)
  await own.restart({ config: supervision({ limits: { duration: "3s" } }) })
  expect((await child.reaches("idle")).ending).toMatchObject({ reason: "limit", cause: "duration" })
  expect(child.requests()).toHaveLength(1)
})

test.each([
  ["deleted", true, (root) => root.remove()],
  ["deleted", false, (root) => root.remove()],
  ["interrupted", false, (root) => root.interrupt().then(() => root.rested())],
])("when a root is %s, its queued children do not start (background: %s)", async (_, background, end) => {
  const root = await rootUnder(lab, { limits: { running: 2 } })
  const names = Array.from({ length: 8 }, (_, index) => `Task ${index + 1}`)
  const children = await launchAll(lab, root, await turn(root), names, { background })
  const started = () => children.filter((child) => child.requests().length > 0)
  await lab.model.requests.until(() => started().length === 2)
  const queued = children.filter((child) => !started().includes(child))
  await Promise.all(queued.map((child) => child.reaches("waiting")))
  // opencode deletes the most recently active children first, which frees their slots.
  for (const child of started()) await (await child.step()).text("Working.").received()
  await end(root)
  // A request that had gone out would have arrived before this one.
  await (await lab.root()).call("read", { path: "missing" })
  expect(queued.flatMap((child) => child.requests())).toHaveLength(0)
})
