import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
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

test("a parent is told which of its messages somebody else's stop has dropped", async () => {
  const root = await lab.root()
  const child = await hung(root)
  await root.call("subagent_send", { sessionID: child.id, prompt: "Also check the billing code." })
  await lab.http.rpc("subagent", "cancel", { sessionIDs: [child.id], by: "user" })
  expect((await root.notice(child)).text).toContain("Also check the billing code.")
})

test("so it is of those that a person queues while a slow command holds up the stop", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  const command = `trap 'touch ${child.id}.stopping' TERM; touch ${child.id}; until [ -e ${child.id}.go ]; do sleep 0.05; done`
  child.call("shell", { command }).catch(() => {})
  await lab.poll("the command to start", () => lab.sandbox.read(child.id) !== undefined)
  const stop = lab.http.rpc("subagent", "cancel", { sessionIDs: [child.id], by: "user" })
  await lab.poll("the stop to begin", () => lab.sandbox.read(`${child.id}.stopping`) !== undefined)
  const texts = ["Check the billing code.", "Then the invoices.", "Then the refunds."]
  for (const text of texts) await child.prompt(text, { delivery: "queue" })
  lab.sandbox.write(`${child.id}.go`, "")
  const { stopped } = await stop

  const read = JSON.stringify(await child.messages())
  const dropped = texts.filter((text) => !read.includes(text))
  const { text } = await root.notice(child)
  expect(stopped.queued).not.toEqual([])
  expect(texts.filter((each) => text.includes(each))).toEqual(dropped)
})
