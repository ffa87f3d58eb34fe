import { expect, test } from "vitest"
import { rules } from "#lab/config"
import { sql } from "#lab/store"
import { sharedLab } from "#lab/vitest"
import { problemsOf } from "../sessions"
import { edit, project, rpc, shell, three, write } from "./support"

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

/** The next request waits until the files are as the undo leaves them. */
const settled = (root) => root.call("session_status")

test("a turn that a new prompt has discarded does not come back with a later undo", async () => {
  const { root, spawn, read } = await project(lab)
  const discarded = await spawn()
  const turn = await lastPrompt(root)
  await write(discarded, "bad.txt", "x\n")
  await undoTo(root, turn)
  await undone(discarded)

  const later = await spawn()
  const next = await lastPrompt(root)
  await write(later, "later.txt", "x\n")
  await undoTo(root, next)
  await settled(root)
  expect(["bad.txt", "later.txt"].map(read)).toEqual([undefined, undefined])
})

test("after the undo of a turn that applied a worktree, it is unapplied again", async () => {
  const { root, spawn, read } = await project(lab, {}, { config: rules("allow", "subagent_changes") })
  const child = await spawn({ worktree: true })
  await write(child, "work.txt", "x\n")
  await child.finish()
  await root.notice(child)
  await root.rested()
  await root.call("subagent_changes", { sessionID: child.id, action: "apply" })
  await root.rested()
  const turn = await lastPrompt(root)
  const applied = (wanted) =>
    lab.poll("the record to follow", async () => (await child.record()).worktree.applied === wanted)

  await undoTo(root, turn)
  await applied(false)
  await redo(root)
  await applied(true)
  await undoTo(root, turn)
  await applied(false)
  expect(read("work.txt")).toBeUndefined()
  expect((await rpc(lab, "apply", child)).files).toEqual(["work.txt"])
})

test("an earlier child's edit that cannot stay without the undone turn is named, and is not lost", async () => {
  const place = await project(lab, { "f.txt": "1\n2\n3\n", "g.txt": "old\n" })
  const earlier = await place.spawn()
  const foreground = await place.root.spawn()
  await edit(foreground, "f.txt", "1", "one")
  await edit(earlier, "f.txt", "2", "two")
  await edit(earlier, "g.txt", "old", "new")
  await foreground.finish()
  await foreground.result

  await undoTo(place.root, await lastPrompt(place.root))
  await settled(place.root)
  expect(["f.txt", "g.txt"].map(place.read)).toEqual(["1\n2\n3\n", "new\n"])
  expect((await place.root.notices(earlier)).at(-1)?.text).toContain("f.txt")
  place.write("f.txt", "one\n2\n3\n")
  // It is no rejected attempt, so it outlasts the undo of later work.
  await write(earlier, "later.txt", "x\n")
  expect((await rpc(lab, "changes", earlier)).files[0]).toMatchObject({ path: "f.txt", pending: true })
  await rpc(lab, "undo", earlier)
  expect((await rpc(lab, "apply", earlier)).files).toEqual(["f.txt", "g.txt", "later.txt"])
  expect(place.read("f.txt")).toBe("one\ntwo\n3\n")
})

test("a child's edit to what the undone turn itself wrote does not bring that back", async () => {
  const { root, read } = await project(lab, { "f.txt": three(1, 2, 3) })
  await edit(root, "f.txt", "1", "stub")
  const turn = await lastPrompt(root)
  const child = await root.spawn()
  await write(child, "other.txt", "x\n")
  await child.call("read", { path: "f.txt" })
  await write(child, "f.txt", three(1, 2, "x"))
  await child.finish()
  await child.result

  await undoTo(root, turn)
  await settled(root)
  expect(read("f.txt")).toBe(three(1, 2, 3))
})

test("a turn from before a compaction is undone too", async () => {
  const { root, spawn, read } = await project(lab)
  const child = await spawn()
  const turn = await lastPrompt(root)
  await write(child, "new.txt", "x\n")
  await child.finish()
  await root.notice(child)
  await root.rested()
  await root.compact()

  await undoTo(root, turn)
  await settled(root)
  expect(read("new.txt")).toBeUndefined()
})

test("what another child writes between an undo and its redo stays, also across a restart", async () => {
  const { root, spawn, read } = await project(lab, { "f.txt": three(1, 2, 3) })
  const earlier = await spawn()
  const foreground = await root.spawn()
  await edit(foreground, "f.txt", "1", "launched")
  await foreground.finish()
  await foreground.result
  await undoTo(root, await lastPrompt(root))
  await undone(foreground)
  await edit(earlier, "f.txt", "3", "later")
  await lab.restart()
  // A client opens the project before anybody can redo there. Until then, no plugin of that project listens.
  await lab.poll("the project to be open", () =>
    problemsOf(lab, root).then(
      () => true,
      () => false,
    ),
  )

  await redo(root)
  await undone(foreground, false)
  expect(read("f.txt")).toBe(three("launched", 2, "later"))
})

test("what a turn has undone stays out after a redo in two goes", async () => {
  const { root, spawn, read } = await project(lab, { "f.txt": "old\n" }, { config: rules("allow", "subagent_changes") })
  const child = await spawn()
  await edit(child, "f.txt", "old", "rejected")
  await child.finish()
  await root.notice(child)
  await root.rested()
  await root.call("subagent_changes", { sessionID: child.id, action: "undo" })
  const second = await lastPrompt(root)
  await root.call("session_status")
  const third = await lastPrompt(root)
  await root.rested()

  await undoTo(root, second)
  await undone(child, false)
  expect(read("f.txt")).toBe("rejected\n")
  await undoTo(root, third)
  await undone(child)
  await redo(root)
  await settled(root)
  expect(read("f.txt")).toBe("old\n")
})

test("what an undo restores is not taken for the work of a command that is running", async () => {
  const { root, spawn, read } = await project(lab, { "f.txt": three(1, 2, 3) })
  const child = await spawn()
  const turn = await lastPrompt(root)
  await edit(child, "f.txt", "1", "launched")
  await edit(root, "f.txt", "3", "by the root")
  await child.call("read", { path: "f.txt" })
  void shell(child, "sleep 600")
  await child.event("session.tool.progress")

  await undoTo(root, turn)
  await settled(root)
  expect(read("f.txt")).toBe(three(1, 2, 3))
})

test("what a redo could not put back is not put in by a later undo", async () => {
  const { root, spawn, read } = await project(lab, { "f.txt": three(1, 2, 3) })
  const earlier = await spawn()
  await edit(root, "f.txt", "1", "by the root")
  await earlier.call("read", { path: "f.txt" })
  await undoTo(root, await lastPrompt(root))
  await lab.poll(
    "the undo to be followed",
    () => sql(lab, `select 1 from kv where instr(key, '${root.id}/staged')`).length,
  )
  await shell(earlier, "sed -i s/3/withheld/ f.txt")
  expect((await rpc(lab, "changes", earlier)).files).toMatchObject([{ path: "f.txt", added: 1, removed: 1 }])
  await redo(root)
  await settled(root)

  await undoTo(root, await lastPrompt(root))
  await settled(root)
  expect(read("f.txt")).toBe(three("by the root", 2, 3))
})

test("a child that a slash command started after the undone prompt is undone too, and its result goes", async () => {
  const commands = { fix: { template: "Fix it.", agent: "general", subagent: true } }
  const { root, read } = await project(lab, {}, { config: { commands } })
  const turn = (await root.prompt("Hello.")).id
  await root.rested()
  await lab.http.post(`/session/${root.id}/command`, { name: "fix", text: "" })
  const [child] = await lab.until("the child", () => root.children().then((all) => all.length && all))
  await write(child, "fixed.txt", "x\n")
  await child.finish("It is fixed.")
  await root.notice(child)
  await root.rested()
  await undoTo(root, turn)
  await undone(child)
  expect(read("fixed.txt")).toBeUndefined()
  for (const _ of [1, 2]) await root.call("session_status")
  expect(root.requests().at(-1).text).not.toContain("It is fixed.")
})
