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
