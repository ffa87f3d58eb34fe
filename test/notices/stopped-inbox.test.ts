import { expect, test } from "vitest"
import { needs, sharedLab } from "#lab/vitest"
import { anyOf, inLine, inOrder } from "../facts"
import { base, launchAll } from "../limits/support"
import { hung } from "../sessions"

const lab = await sharedLab({ config: base })

test("a leaf's result outlasts a stop of its hung parent, which reads it when it is continued", async () => {
  const root = await lab.root()
  const middle = await hung(root, { agent: "manager" })
  const [leaf] = await launchAll(lab, middle, middle.hanging, ["Leaf"])
  await middle.step()
  await leaf.finish("The leaf's answer.")
  await middle.notice(leaf)

  await root.call("subagent_cancel", { sessionID: middle.id })
  await root.rested()
  expect([middle.requests().length, (await leaf.record()).unread]).toEqual([2, true])
  await root.call("subagent_send", { sessionID: middle.id, prompt: "Go on." })
  expect((await middle.finish()).request.news).toContain("The leaf's answer.")
})

needs("inbox")("a parent is told which of its messages somebody else's stop has dropped", async () => {
  const root = await lab.root()
  const child = await hung(root)
  await root.call("subagent_send", { sessionID: child.id, prompt: "Also check the billing code." })
  await lab.http.rpc("subagent", "cancel", { sessionIDs: [child.id], by: "user" })
  expect((await root.notice(child)).text).toContain("Also check the billing code.")
})

/** Begins a stop that a slow command below `top` holds up, until the function that it gives is called. */
async function slowStop(top, child = top, method = "cancel") {
  const command = `trap 'touch ${child.id}.stopping' TERM; touch ${child.id}; until [ -e ${child.id}.go ]; do sleep 0.05; done`
  child.call("shell", { command }).catch(() => {})
  await lab.poll("the command to start", () => lab.sandbox.read(child.id) !== undefined)
  const stop = lab.http.rpc("subagent", method, { sessionIDs: [top.id], by: "user" })
  await lab.poll("the stop to begin", () => lab.sandbox.read(`${child.id}.stopping`) !== undefined)
  return () => (lab.sandbox.write(`${child.id}.go`, ""), stop)
}

async function managing() {
  const root = await lab.root()
  const middle = await hung(root, { agent: "manager" })
  const [leaf] = await launchAll(lab, middle, middle.hanging, ["Leaf"])
  await middle.step()
  return { root, middle, leaf }
}

needs("inbox")(
  "so it is of those that a person queues further down while a slow command holds up the stop",
  async () => {
    const { root, middle, leaf } = await managing()
    const complete = await slowStop(middle, leaf)
    const texts = ["Check the billing code.", "Then the invoices.", "Then the refunds."]
    await Promise.all(texts.map((text) => leaf.prompt(text, { delivery: "queue" })))
    const { stopped } = await complete()

    const read = JSON.stringify(await leaf.messages())
    const dropped = texts.filter((text) => !read.includes(text))
    const { text } = await root.notice(middle)
    expect(leaf.requests()).toHaveLength(1)
    expect(stopped.queued).not.toEqual([])
    expect(texts.filter((each) => text.includes(each))).toEqual(dropped)
  },
)

test.each([
  ["a person types", (_, child) => child.prompt("Now the billing code.")],
  [
    "its parent sends",
    (root, child) => root.call("subagent_send", { sessionID: child.id, prompt: "Now the billing code." }),
  ],
])("what %s to a child that is being stopped is its next task", async (_, send) => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  await slowStop(child)
  await send(root, child)
  expect((await child.finish("Billing is fine.")).request.news).toContain("Now the billing code.")
  await lab.poll("its result", async () => (await root.notices()).some(({ text }) => text.includes("Billing is fine.")))
})

test.each([
  ["subagent_send", {}],
  ["subagent", { agent: "general", description: "Again", background: true }],
])("a cancel does not undo a %s that follows it in the same step", async (tool, input) => {
  const root = await lab.root()
  const child = await hung(root)
  const turn = root.step()
  await root.prompt("Start over.")
  const step = await turn
  const sessionID = child.id
  step
    .call("subagent_cancel", { sessionID })
    .call(tool, { ...input, sessionID, prompt: "Now the billing code." })
    .end()
  expect((await child.finish("Billing is fine.")).request.news).toContain("Now the billing code.")
  expect((await root.notice(child)).text).toContain("Billing is fine.")
})

test("a manager that is continued learns that its leaf was stopped with it", async () => {
  const { root, middle, leaf } = await managing()
  await root.call("subagent_cancel", { sessionID: middle.id })
  await root.call("subagent_send", { sessionID: middle.id, prompt: "Go on." })
  expect((await middle.finish()).request.news).toMatch(inLine("stopped", leaf.id))
})

test("so does its fork", async () => {
  const { root, middle, leaf } = await managing()
  await root.call("subagent_cancel", { sessionID: middle.id })
  const fork = await root.launch("subagent_fork", { sessionID: middle.id, prompt: "Go on.", background: true })
  expect((await fork.finish()).request.news).toMatch(inLine("not report", leaf.id))
})

test("but it is not told to continue one that has been deleted", async () => {
  const { root, middle, leaf } = await managing()
  await root.call("subagent_cancel", { sessionID: middle.id })
  await lab.http.rpc("subagent", "remove", { sessionIDs: [leaf.id], by: "user" })
  await root.call("subagent_send", { sessionID: middle.id, prompt: "Go on." })
  const { news } = (await middle.finish()).request
  expect(news).toContain("deleted")
  expect(news).not.toMatch(inLine("stopped", leaf.id))
})

test("a parent that reads of a stop only after the answer to its next call is told which came first", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  await slowStop(child)
  const call = root.call("subagent", { agent: "general", description: "Again", sessionID: child.id, prompt: "Go on." })
  await child.finish("Billing is fine.")
  await call
  await root.rested()
  const news = root.requests().map(({ news }) => news)
  expect(news.join("\n")).toMatch(anyOf(inOrder("cancelled", "Billing is fine."), inLine(child.id, "earlier task")))
})

test("a message to a child that a person is deleting is refused", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  const complete = await slowStop(child, child, "remove")
  const { text } = await root.call("subagent_send", { sessionID: child.id, prompt: "Now the billing code." })
  await complete()
  await root.rested()
  expect(text).toMatch(/deleted|not a|no subagent/i)
  expect(await root.notices()).toHaveLength(1)
})

test("a manager's fork gets the results that the manager has yet to read, and hears of those that it will not get", async () => {
  const root = await lab.root()
  const middle = await hung(root, { agent: "manager" })
  const [done, working] = await launchAll(lab, middle, middle.hanging, ["Done", "Working"])
  await middle.step()
  await done.finish("The leaf's answer.")
  await middle.notice(done)
  const input = { sessionID: middle.id, prompt: "Go on.", replace: true, background: true }
  const { request } = await (await root.launch("subagent_fork", input)).finish()
  for (const fact of ["The leaf's answer.", working.id]) expect(request.news).toContain(fact)
})

test("two removes that overlap tell the parent once", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  const first = await slowStop(child, child, "remove")
  // It finds nothing to remove if it comes after the first has given up on the command.
  await lab.http.rpc("subagent", "remove", { sessionIDs: [child.id], by: "user" }).catch(() => {})
  await first()
  await root.rested()
  expect(await root.notices()).toHaveLength(1)
})
