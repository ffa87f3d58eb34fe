import { rmSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { endpoints } from "#lab/protocols"
import { ownLab, sharedLab } from "#lab/vitest"
import { hung, rootWith } from "../sessions"
import { base, runEnds } from "./support"

const skill = "---\nname: tidy\ndescription: Tidies up\n---\nSweep the floor."
const lab = await sharedLab({ config: base, files: { ".opencode/skills/tidy/SKILL.md": skill } })

/** A root with no settings, whose turn is over while its child works. */
async function held(made = lab.root()) {
  const root = await made
  const child = await hung(root)
  expect(await root.isHeld()).toBe(true)
  const post = (path, body) => root.server.http.post(`/session/${root.id}/${path}`, body)
  return { root, child, post }
}

async function asked(root, text, options) {
  await root.prompt(text, options)
  await root.idle()
  return root.requests().at(-1)
}

const lastPrompt = async (root) => (await root.messages()).findLast((message) => message.type === "user").id

/** The child's result still reaches the root, and only then does the root's one run end. */
async function endsWithChild({ root, child }) {
  await root.idle()
  expect(runEnds(root)).toEqual([])
  child.hanging.text("Found it.").end()
  await root.ended()
  expect(root.requests().at(-1).news).toContain("Found it.")
  expect(runEnds(root).map((event) => event.type)).toEqual(["session.execution.succeeded"])
}

describe("a held root, like an idle one,", () => {
  test.each(["steer", "queue"])("answers a prompt that is sent to %s", async (delivery) => {
    const tree = await held()
    expect((await asked(tree.root, "Still there?", { delivery })).news).toContain("Still there?")
    await endsWithChild(tree)
  })

  test("has a turn undone and redone", async () => {
    const tree = await held()
    const { root, post } = tree
    await asked(root, "A slip.")
    const messageID = await lastPrompt(root)
    await post("revert/stage", { messageID })
    expect((await root.info()).revert).toMatchObject({ messageID })
    await lab.http.delete(`/session/${root.id}/revert`)
    expect((await asked(root, "Go on.")).text).toContain("A slip.")
    await endsWithChild(tree)
  })

  test("forgets an undone turn once that is committed", async () => {
    const tree = await held()
    const { root, post } = tree
    await asked(root, "A slip.")
    await post("revert/stage", { messageID: await lastPrompt(root) })
    await post("revert/commit")
    expect((await asked(root, "Go on.")).text).not.toContain("A slip.")
    await endsWithChild(tree)
  })

  test("keeps its undo when a result comes, and reads that after a redo", async () => {
    const { root, child, post } = await held()
    await asked(root, "A slip.")
    await post("revert/stage", { messageID: await lastPrompt(root) })
    const requests = root.requests().length
    child.hanging.text("Found it.").end()
    await root.ended()
    expect(root.requests()).toHaveLength(requests)
    await lab.http.delete(`/session/${root.id}/revert`)
    await root.ended()
    expect(root.requests().at(-1).news).toContain("Found it.")
  })

  test("refuses an undo while it answers", async () => {
    const { root, post } = await held()
    const step = root.step()
    await root.prompt("Think.")
    await step
    await expect(post("revert/stage", { messageID: await lastPrompt(root) })).rejects.toMatchObject({ status: 409 })
  })

  test("is compacted", async () => {
    const tree = await held()
    await tree.root.compact()
    expect(tree.root.requests()).toHaveLength(2)
    await endsWithChild(tree)
  })

  test("is forked, and the copy is not held", async () => {
    const tree = await held()
    const copy = lab.session((await tree.post("fork")).data.id)
    expect((await asked(copy, "And you?")).text).toContain("Call subagent")
    await copy.ended()
    await endsWithChild(tree)
  })

  test("takes another model and agent, and asks no model for that", async () => {
    const tree = await held()
    const { root, post } = tree
    const { provider } = endpoints.anthropic
    await post("model", { model: { providerID: provider.id, id: provider.model } })
    await post("agent", { agent: "plan" })
    await root.idle()
    expect(root.requests()).toHaveLength(2)
    expect(await asked(root, "Who are you?")).toMatchObject({ protocol: "anthropic" })
    expect(root.events("session.step.started").at(-1).data).toMatchObject({ agent: "plan" })
    await endsWithChild(tree)
  })

  test("keeps the output of its user's shell command for its next turn", async () => {
    const tree = await held()
    await tree.post("shell", { command: "echo $((6 * 7))-and-more" })
    await tree.root.idle()
    expect(tree.root.requests()).toHaveLength(2)
    await endsWithChild(tree)
    expect(tree.root.requests().at(-1).text).toContain("42-and-more")
  })

  test("acts at once on a skill that its user picks", async () => {
    const tree = await held()
    const step = tree.root.step()
    await lab.http.post(`/experimental/session/${tree.root.id}/skill`, { id: "tidy" })
    expect((await step).text("Swept.").end().request.text).toContain("Sweep the floor.")
    await endsWithChild(tree)
  })

  test.each([
    ["is moved", false],
    ["is moved out of a folder that is gone", true],
  ])("%s", async (_, gone) => {
    const { root, child, post } = await held(rootWith(lab, `from-${gone}`, {}))
    if (gone) rmSync((await root.info()).location.directory, { recursive: true })
    await post("move", { directory: lab.sandbox.project })
    await root.event("session.moved")
    expect(await root.info()).toMatchObject({ location: { directory: lab.sandbox.project } })
    expect((await asked(root, "Where are you?")).news).toContain("Where are you?")
    await endsWithChild({ root, child })
  })

  test("goes on after the configuration is reloaded", async () => {
    const tree = await held((await ownLab()).root())
    await tree.root.server.http.post("/location/reload")
    expect((await asked(tree.root, "Still there?")).news).toContain("Still there?")
    await endsWithChild(tree)
  })

  test.each(["kill", "stop"])("asks no model when the service starts after a %s", async (end) => {
    const own = await ownLab({ service: true })
    const { root, child } = await held(own.root())
    await own.server[end]()
    await own.restart()
    await child.finish("Found it.")
    await root.notice(child)
    await root.rested()
    expect(root.requests().slice(2)).toMatchObject([{ news: expect.stringContaining("Found it.") }])
    expect(JSON.stringify(await root.messages())).not.toContain('"notice":"restart"')
  })
})

test("a root that a result has woken is resumed if the service dies in that turn", async () => {
  const own = await ownLab({ service: true })
  const { root, child } = await held(own.root())
  root.hold()
  child.hanging.text("Found it.").end()
  await root.step()
  await own.restart()
  expect((await root.step()).request.text).toContain("Found it.")
})

test("a result that waits for the next turn lets the root go, and costs no turn, also after an earlier wake-up", async () => {
  const root = await lab.root()
  const quiet = await root.spawn()
  await quiet.finish()
  await quiet.result
  const child = await hung(root)
  await quiet.prompt("One more thing.")
  const last = await quiet.step()
  child.hanging.text("Found it.").end()
  await root.notice(child)
  await root.idle()
  expect(await root.isHeld()).toBe(true)

  const requests = root.requests().length
  last.text("Did that too.").end()
  await root.ended()
  expect(await root.notices(quiet)).toMatchObject([{ state: "completed", delivered: false }])
  expect(root.requests()).toHaveLength(requests)
})

test.each([
  ["cancelled by its user", ({ child }) => lab.http.rpc("subagent", "cancel", { sessionIDs: [child.id] })],
  ["cancelled by the root", ({ root, child }) => root.call("subagent_cancel", { sessionID: child.id })],
  ["interrupted", ({ child }) => child.interrupt()],
  ["refused by its provider", ({ child }) => child.hanging.fail(401)],
])("a root is let go when its last child is %s", async (_, end) => {
  const tree = await held()
  await end(tree)
  await tree.root.ended()
  expect(runEnds(tree.root).map((event) => event.type)).toEqual(["session.execution.succeeded"])
})

test("a child that a crash left claimed holds nobody", async () => {
  const own = await ownLab()
  const { root, child } = await held(own.root())
  await own.restart()
  await root.prompt("Still there?")
  await root.ended()
  expect(await child.record()).toMatchObject({ state: "claimed" })
})
