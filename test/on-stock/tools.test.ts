import { expect, test } from "vitest"
import { nesting, rules } from "#lab/config"
import { pluginEntry } from "#lab/host"
import { sharedLab } from "#lab/vitest"
import { inLine, REFUSAL } from "../facts"
import { finished, hung } from "../sessions"
import { endlessShell, ok, refused, statusOf } from "../tools/support"
import { bare } from "./support"

// What the tools do on stock in the place of what only our binary can.

const lab = await sharedLab({ ...bare, config: [pluginEntry(), nesting, rules("allow", "subagent_cancel")] })

const cancel = (root, child, more = {}) => root.call("subagent_cancel", { sessionID: child.id, ...more })
const fork = (root, source) => root.launch("subagent_fork", { sessionID: source.id, prompt: "Finish it." })

test.runIf(process.platform === "linux")("a cancel ends a child's commands, and the child stays stopped", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  const shells = [await endlessShell(lab, child, { background: true }), await endlessShell(lab, child)]
  await ok(cancel(root, child))
  await lab.poll("the shells to end", () => !shells.some((alive) => alive()))
  await root.rested()
  expect(await statusOf(root, child)).toMatchObject({ state: "idle", outcome: "interrupted" })
  expect(await root.notices()).toEqual([])
})

test("a cancel and a withdrawal say that dropping a message needs the binary", async () => {
  const root = await lab.root()
  const child = await hung(root)
  const queued = await child.prompt("Do this next.", { delivery: "queue" })
  expect(await refused(cancel(root, child, { inboxID: queued.id }))).toContain("binary")
  expect(child.hanging.open).toBe(true)

  const text = await ok(cancel(root, child))
  expect(text).toMatch(new RegExp(`${queued.id}[^]*binary`))
  expect(text).not.toContain("subagent_cancel")
  expect(await statusOf(root, child)).toMatchObject({ state: "idle", pendingInbox: 1 })
})

test("a fork is a new child that is quoted its source's history", async () => {
  const root = await lab.root()
  const source = await finished(root, "First answer.")
  const copy = await fork(root, source)
  expect((await copy.finish("Second answer.")).request.text).toMatch(/Do the task\.[^]*First answer\.[^]*Finish it\.$/)
  expect(await ok(copy.result)).toContain("Second answer.")
  expect(await statusOf(root, copy)).toMatchObject({ parentID: root.id, forkedFrom: source.id })
})

test("after a compaction a fork is quoted all that it kept, and the transcript says that more needs the binary", async () => {
  const root = await lab.root()
  const source = await finished(root, "First answer.")
  await source.prompt("Once more.")
  await source.finish("Second answer.")
  await source.compact()
  expect((await (await fork(root, source)).finish()).request.text).toMatch(/## Objective[^]*Second answer\./)
  expect(await ok(root.call("session_messages", { sessionID: source.id }))).toMatch(/binary[^]*## Objective/)
})

test("a subagent with a child has every tool, and each refuses its parent, its sibling and a stranger", async () => {
  const root = await lab.root()
  const others = [root, await finished(root), await finished(await lab.root())]
  const manager = await root.spawn({ agent: "manager", background: true })
  const own = await finished(manager)
  const step = await manager.step()
  const tools = step.request.tools.filter((name) => /^(session|subagent)_/.test(name))
  expect(tools).toHaveLength(10)

  const aimedAt = (tool, id) =>
    tool === "subagent_wait"
      ? { sessionIDs: [id] }
      : { sessionID: id, ...(/send|fork/.test(tool) && { prompt: "Go." }) }
  for (const tool of tools) for (const { id } of others) step.call(tool, aimedAt(tool, id))
  const { callIDs } = step.end().sent
  const { request } = await manager.step()
  for (const id of callIDs) expect(request.result(id)).toMatch(inLine(REFUSAL.notYours, own.id))
  expect(manager.events("permission.asked")).toEqual([])
})
