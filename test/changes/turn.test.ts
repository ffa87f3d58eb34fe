import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { edit, project, shell, three, write } from "./support"

const lab = await sharedLab()

const lastPrompt = async (root) => (await root.messages()).findLast((message) => message.type === "user").id
const undoTo = (root, messageID) => lab.http.post(`/session/${root.id}/revert/stage`, { messageID })
const redo = (root) => lab.http.delete(`/session/${root.id}/revert`)
const undone = (child, wanted = true) =>
  lab.poll(`${child.id} to be undone or not`, async () => !!(await child.record()).changes.undone === wanted)

test("undoing a turn stops and undoes the child that it launched, and redo brings the changes back", async () => {
  const { root, spawn, read } = await project(lab, { "f.txt": three(1, 2, 3) })
  const earlier = await spawn()
  const launched = await spawn()
  const turn = await lastPrompt(root)
  await edit(launched, "f.txt", "1", "launched")
  await write(launched, "new.txt", "new\n")
  await edit(earlier, "f.txt", "3", "earlier")

  await undoTo(root, turn)
  await undone(launched)
  expect(["f.txt", "new.txt"].map(read)).toEqual([three(1, 2, "earlier"), undefined])
  expect([(await launched.record()).state, (await earlier.record()).state]).toEqual(["idle", "running"])

  await redo(root)
  await undone(launched, false)
  expect(["f.txt", "new.txt"].map(read)).toEqual([three("launched", 2, "earlier"), "new\n"])
})

test("what an earlier child wrote during the undone turn stays, though opencode restores that file", async () => {
  const { root, spawn, read } = await project(lab, { "f.txt": three(1, 2, 3) })
  const earlier = await spawn()
  const foreground = await root.spawn()
  await edit(foreground, "f.txt", "1", "one")
  await edit(earlier, "f.txt", "3", "earlier")
  await edit(foreground, "f.txt", "one", "launched")
  await foreground.finish()
  await foreground.result

  await undoTo(root, await lastPrompt(root))
  await undone(foreground)
  expect(read("f.txt")).toBe(three(1, 2, "earlier"))

  await redo(root)
  await undone(foreground, false)
  expect(read("f.txt")).toBe(three("launched", 2, "earlier"))
})

test("what may be a person's work stays, and the next turn is told so", async () => {
  const { root, spawn, read } = await project(lab)
  const child = await spawn()
  const turn = await lastPrompt(root)
  await write(child, "certain.txt", "x\n")
  await shell(child, "echo x > unsure.txt")

  await undoTo(root, turn)
  await root.call("session_status")
  expect(["certain.txt", "unsure.txt"].map(read)).toEqual([undefined, "x\n"])
  expect(JSON.stringify(root.requests().at(-1).body)).toContain("unsure.txt")
})
