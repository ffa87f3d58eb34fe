import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { finished } from "../sessions"

const lab = await sharedLab({ service: true })

test("the answer to a person's message is unread until the parent's next turn", async () => {
  const root = await lab.root()
  const [child, sibling] = [await finished(root), await finished(root)]
  await root.idle()
  await child.prompt("One more thing.")
  await child.finish("The later answer.")
  await root.notice(child)

  const unread = async () => [(await child.record()).unread, (await sibling.record()).unread]
  expect(await unread()).toEqual([true, undefined])
  const { stdout } = await lab.run(["subagent", "list", root.id])
  expect(stdout.split("\n").filter((line) => line.includes("unread"))).toEqual([expect.stringContaining(child.id)])

  expect((await root.call("session_status")).request.text).toContain("The later answer.")
  expect(await unread()).toEqual([undefined, undefined])
})
