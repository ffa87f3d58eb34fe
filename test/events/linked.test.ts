import { expect, test } from "vitest"
import { nesting } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { finished } from "../sessions"
import { lineage, links, settled } from "./stream"

// Orchestration plugins rewrite a call before it runs. This one takes the changes from the call's prompt.
const rewrite = `export default {
  id: "rewrite",
  setup: (ctx) => void ctx.tool.hook("execute.before", (call) => {
    if (call.tool === "subagent" && call.input.prompt.startsWith("{"))
      call.input = { ...call.input, ...JSON.parse(call.input.prompt) }
  }),
}`

const lab = await sharedLab({ config: nesting, files: { ".opencode/plugins/rewrite.js": rewrite } })

/** Ends the child's run, and gives the link of the call that launched it, having checked its IDs and its place. */
async function linkOf(parent, child, root = parent) {
  await child.finish()
  const { callID } = await child.result
  const [link, ...more] = links(root).filter((event) => event.data.toolCallID === callID)
  const called = parent.events("session.tool.called").find((event) => event.data.id === callID)
  const { parentSessionID, childSessionID, rootSessionID, assistantMessageID, toolCallID: _, ...rest } = link.data
  expect(more).toEqual([])
  expect([parentSessionID, childSessionID, rootSessionID]).toEqual([parent.id, child.id, root.id])
  expect(assistantMessageID).toBe(called.data.assistantMessageID)
  expect(link.metadata).toEqual({ lineage: lineage(child, parent, root) })
  const prompt = child.events("session.inbox.enqueued").findLast((event) => event.data.item.type === "user")
  expect(lab.events.all.indexOf(link)).toBeLessThan(lab.events.all.indexOf(prompt))
  return rest
}

const scripted = { agent: "general", description: "Scripted task" }

test.each([false, true])("a new child is linked before its prompt, with background %s", async (background) => {
  const root = await lab.root()
  expect(await linkOf(root, await root.spawn({ background }))).toEqual({ ...scripted, background, reused: false })
})

test("a grandchild is linked to its parent's call and to the root", async () => {
  const root = await lab.root()
  const child = await root.spawn({ agent: "manager" })
  expect(await linkOf(child, await child.spawn(), root)).toEqual({ ...scripted, background: false, reused: false })
  await child.finish()
})

test("a reused child is linked with the agent and description of the new call", async () => {
  const root = await lab.root()
  const again = await root.spawn({ sessionID: (await finished(root)).id, agent: "manager", description: "Again" })
  expect(await linkOf(root, again)).toEqual({ agent: "manager", description: "Again", background: false, reused: true })
})

test("a follow-up and a fork are linked too", async () => {
  const root = await lab.root()
  const { id } = await finished(root)
  const sent = await root.launch("subagent_send", { sessionID: id, prompt: "More." })
  await sent.result
  expect(await linkOf(root, sent)).toEqual({ ...scripted, background: true, reused: true })
  await settled(root)
  expect(await linkOf(root, await root.launch("subagent_fork", { sessionID: id, prompt: "Go on." }))).toEqual({
    agent: "general",
    description: expect.stringContaining("Scripted task"),
    background: false,
    reused: false,
    forkedFrom: id,
  })
})

test("a link tells what ran, when a plugin has rewritten the call", async () => {
  const root = await lab.root()
  const changes = { sessionID: (await finished(root)).id, background: true, description: "Rewritten" }
  const child = await root.spawn({ prompt: JSON.stringify(changes) })
  expect(await linkOf(root, child)).toEqual({ ...scripted, description: "Rewritten", background: true, reused: true })
})

test("a link tells what ran, when opencode has repaired the call", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: "true", sessionID: "" })
  expect(await linkOf(root, child)).toEqual({ ...scripted, background: true, reused: false })
})

test("parallel calls of one step are each linked to their own child", async () => {
  const root = (await lab.root()).hold()
  await root.prompt("Delegate.")
  const step = await root.step()
  const names = ["A", "B", "C"]
  names.forEach((description) => step.call("subagent", { agent: "general", description, prompt: "Work." }))
  step.end()
  await lab.until("three links", () => links(root).length === 3)
  for (const { data } of links(root)) {
    expect(data.toolCallID).toBe(step.sent.callIDs[names.indexOf(data.description)])
    expect((await lab.session(data.childSessionID).info()).title).toBe(data.description)
  }
  await root.interrupt()
})

test("a call that starts no child links none", async () => {
  const root = await lab.root()
  const stranger = await finished(await lab.root())
  expect((await root.call("subagent", { ...scripted, prompt: "Hi.", sessionID: stranger.id })).error).toBe(true)
  expect((await root.call("subagent", { ...scripted, prompt: "Hi.", agent: "nobody" })).error).toBe(true)
  expect(links(root)).toEqual([])
})
