import { expect, test } from "vitest"
import { nesting } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { edit, project, rpc, shell, three, write } from "./support"

const lab = await sharedLab({ config: nesting })

const apply = async (child) => (await rpc(lab, "apply", child)).files
const undo = async (child) => (await rpc(lab, "undo", child)).files

test("an undo leaves the user's commit that the child had merged into its worktree", async () => {
  const place = await project(lab, { "f.txt": "old\n", "mine.txt": "old\n" })
  const child = await place.spawn({ worktree: true })
  place.write("mine.txt", "mine\n")
  place.write("feature.txt", "mine\n")
  place.git("add", "--all")
  place.git("commit", "--message", "Mine")
  await shell(child, `git merge ${place.git("branch", "--show-current")}`)
  await write(child, "f.txt", "new\n")
  await child.finish()

  for (const _ of ["once", "again"]) {
    expect([await apply(child), await undo(child)]).toEqual([["f.txt"], ["f.txt"]])
    expect(place.git("status", "--short")).toBe("")
  }
})

test.for(["itself", "its fork"])("an undo of %s leaves the lines that a sibling had applied before it", async (who) => {
  const { root, spawn, read } = await project(lab, { "f.txt": three(1, 2, 3) })
  const [first, second] = [await spawn({ worktree: true }), await spawn({ worktree: true })]
  await edit(second, "f.txt", "3", "second")
  for (const child of [first, second]) {
    await edit(child, "f.txt", "1", "fix")
    await write(child, "pkg/__init__.py", "#\n")
    await child.finish()
  }
  const { sessionID } = await rpc(lab, "fork", second, { prompt: "Go on." })
  const fork = (await root.children()).find(({ id }) => id === sessionID)
  await fork.finish()
  await apply(first)
  await apply(second)

  expect(await undo(who === "itself" ? second : fork)).toEqual(["f.txt"])
  expect([read("f.txt"), read("pkg/__init__.py")]).toEqual([three("fix", 2, 3), "#\n"])
  await undo(first)
  expect([read("f.txt"), read("pkg/__init__.py")]).toEqual([three(1, 2, 3), undefined])
})

test("an apply brings back the files that have lost all of an earlier one", async () => {
  const base = three(1, 2, 3)
  const place = await project(lab, { "gone.txt": base, "more.txt": base, "part.txt": base })
  const files = () => ["gone.txt", "more.txt", "part.txt"].map(place.read)
  const child = await place.spawn({ worktree: true })
  for (const file of ["gone.txt", "more.txt", "part.txt"]) await write(child, file, three("one", "two", 3))
  await apply(child)
  place.git("restore", ".")
  place.write("gone.txt", three(1, 2, "mine"))
  place.write("part.txt", three("one", 2, 3))
  await edit(child, "more.txt", "two", "better")
  await child.finish()

  expect(await apply(child)).toEqual(["gone.txt", "more.txt"])
  expect(files()).toEqual([three("one", "two", "mine"), three("one", "better", 3), three("one", 2, 3)])
  expect(await apply(child)).toEqual([])
  await undo(child)
  expect(files()).toEqual([three(1, 2, "mine"), base, base])
})

test("an undo that finds the changes stashed can be made again when they are back", async () => {
  const { spawn, git, read } = await project(lab, { "f.txt": "old\n" })
  const child = await spawn()
  await write(child, "f.txt", "new\n")
  await child.finish()
  git("stash")
  expect(await undo(child)).toEqual([])
  git("stash", "pop")
  expect([await undo(child), read("f.txt")]).toEqual([["f.txt"], "old\n"])
})

test("an apply into a manager's worktree says so, and leaves that manager unapplied", async () => {
  const { spawn, read } = await project(lab, { "f.txt": "old\n", "g.txt": "old\n" })
  const manager = await spawn({ agent: "manager", worktree: true })
  const worker = await manager.spawn({ background: true, worktree: true })
  await write(manager, "f.txt", "new\n")
  await write(worker, "g.txt", "new\n")
  await worker.finish()
  await apply(manager)

  const { notes } = await rpc(lab, "apply", worker)
  const { worktree } = await manager.record()
  expect([read("g.txt"), worktree.applied]).toEqual(["old\n", false])
  expect(notes.join()).toContain(manager.id)
})

test("an apply names the checkout that it changed, if its caller has moved to another", async () => {
  const { root, spawn, git, directory } = await project(lab, { "f.txt": "old\n" })
  const child = await spawn({ worktree: true })
  await write(child, "f.txt", "new\n")
  await child.finish()
  await root.notice(child)
  const other = lab.sandbox.path("other checkout")
  git("worktree", "add", "--detach", other)
  await root.call("execute", {
    code: `return await tools.opencode.session_move(${JSON.stringify({ directory: other })})`,
  })

  const applied = root.call("subagent_changes", { sessionID: child.id, action: "apply" })
  await (await root.ask()).allow()
  expect((await applied).text).toContain(directory)
})

test("a worktree starts with the changes that git is told to overlook, and with an ignored file that is staged", async () => {
  const place = await project(lab, { skipped: "old\n", assumed: "old\n", ".gitignore": "*.gen\n" })
  place.git("update-index", "--skip-worktree", "skipped")
  place.git("update-index", "--assume-unchanged", "assumed")
  for (const file of ["skipped", "assumed", "x.gen"]) place.write(file, "mine\n")
  place.git("add", "--force", "x.gen")
  const child = await place.spawn({ worktree: true })
  expect((await shell(child, "cat skipped assumed")).text).toContain("mine\nmine")
  await edit(child, "x.gen", "mine", "new")
  await child.finish()
  expect([await apply(child), place.read("x.gen")]).toEqual([["x.gen"], "new\n"])
})
