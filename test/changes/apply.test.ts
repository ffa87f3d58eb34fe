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

/** Two applied siblings that have both made the fix and the new file, and each one more change. */
async function siblings({ spawn }) {
  const [first, second] = [await spawn({ worktree: true }), await spawn({ worktree: true })]
  await write(first, "f.txt", three("fix", "first", 3))
  await write(second, "f.txt", three("fix", 2, "second"))
  for (const child of [first, second]) {
    await write(child, "pkg/__init__.py", "#\n")
    await child.finish()
    await apply(child)
  }
  return { first, second }
}

test("an undo leaves the lines that a sibling had applied before it", async () => {
  const place = await project(lab, { "f.txt": three(1, 2, 3) })
  const { second } = await siblings(place)
  expect(await undo(second)).toEqual(["f.txt"])
  expect(["f.txt", "pkg/__init__.py"].map(place.read)).toEqual([three("fix", "first", 3), "#\n"])
})

test.for(["in the order of their applies", "with their manager", "after a restore"])(
  "siblings with the same fix leave nothing when they are undone %s",
  async (how) => {
    const { git, spawn } = await project(lab, { "f.txt": three(1, 2, 3) })
    const manager = await spawn({ agent: "manager" })
    const { first, second } = await siblings({ spawn: (input) => manager.spawn({ background: true, ...input }) })
    if (how === "after a restore") git("restore", ".")
    for (const each of how === "with their manager" ? [manager] : [first, second]) await undo(each)
    expect(git("status", "--short")).toBe("")
  },
)

/** An applied child, one of whose two changes the user had committed too. */
async function overlapping(before = async (_place, child) => child) {
  const place = await project(lab, { "f.txt": three(1, 2, 3) })
  const child = await place.spawn({ worktree: true })
  await write(child, "f.txt", three("fix", 2, "child"))
  await child.finish()
  const made = await before(place, child)
  place.write("f.txt", three("fix", 2, 3))
  place.git("commit", "--all", "--message", "Fix")
  await apply(child)
  return { ...place, child, made }
}

test("a fork's undo leaves the user's equal fix, when its source is gone too", async () => {
  const { child, made, read } = await overlapping(async ({ root }, source) => {
    const { sessionID } = await rpc(lab, "fork", source, { prompt: "Go on." })
    const fork = (await root.children()).find(({ id }) => id === sessionID)
    await fork.finish()
    return fork
  })
  await lab.http.delete(`/session/${child.id}`)
  expect([await undo(made), read("f.txt")]).toEqual([["f.txt"], three("fix", 2, 3)])
})

test("an apply can be repeated after a restore that keeps the user's equal fix", async () => {
  const { child, git, read } = await overlapping()
  git("restore", ".")
  expect([await apply(child), read("f.txt")]).toEqual([["f.txt"], three("fix", 2, "child")])
})

test("a manager's apply does not bring back what it took out of its worker's change", async () => {
  const { spawn, read } = await project(lab, { "f.txt": "old\n" })
  const manager = await spawn({ agent: "manager" })
  const worker = await manager.spawn({ background: true, worktree: true })
  await write(worker, "f.txt", "bad\n")
  await worker.finish()
  await apply(worker)
  await edit(manager, "f.txt", "bad", "old")
  expect([await apply(manager), read("f.txt")]).toEqual([[], "old\n"])
})

test("a file that is seen through a new link is not taken for one that has come back", async () => {
  const child = await (await project(lab, { "lib/y.txt": "y\n" })).spawn({ worktree: true })
  await shell(child, "mv lib src && ln -s src lib")
  await apply(child)
  await write(child, "g.txt", "new\n")
  expect(await apply(child)).toEqual(["g.txt"])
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
  const { spawn, git, read, ...place } = await project(lab, { "f.txt": "old\n" })
  const child = await spawn()
  for (const file of ["f.txt", "untracked.txt"]) await write(child, file, "new\n")
  await child.finish()
  git("stash")
  expect(await undo(child)).toEqual(["untracked.txt"])
  git("stash", "pop")
  expect([await undo(child), read("f.txt")]).toEqual([["f.txt"], "old\n"])

  // That undo has found the change, so the same change is now somebody else's.
  place.write("f.txt", "new\n")
  expect(await undo(child)).toEqual([])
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

test("an undo that found nothing does not later take a sibling's equal change", async () => {
  const { spawn, git, read } = await project(lab, { "f.txt": "old\n" })
  const [child, sibling] = [await spawn(), await spawn()]
  await edit(child, "f.txt", "old", "new")
  git("restore", ".")
  await undo(child)
  await edit(sibling, "f.txt", "old", "new")
  expect([await undo(child), read("f.txt")]).toEqual([[], "new\n"])
})

test("an apply does not delete again a file that a sibling has put back", async () => {
  const { spawn, read } = await project(lab, { "f.txt": "old\n" })
  const child = await spawn({ worktree: true })
  await shell(child, "rm f.txt")
  await apply(child)
  await write(await spawn(), "f.txt", "old\n")
  await write(child, "g.txt", "new\n")
  expect([await apply(child), read("f.txt")]).toEqual([["g.txt"], "old\n"])
})

test("an apply that finds the undone change back in the file leaves it the child's", async () => {
  const { spawn, git, read } = await project(lab, { "f.txt": "old\n" })
  const child = await spawn()
  await write(child, "f.txt", "new\n")
  git("stash")
  await undo(child)
  git("stash", "pop")
  expect([await apply(child), await undo(child), read("f.txt")]).toEqual([[], ["f.txt"], "old\n"])
})

test("a worker can be undone alone after its manager was applied over the user's equal fix", async () => {
  const place = await project(lab, { "f.txt": three(1, 2, 3) })
  const manager = await place.spawn({ agent: "manager" })
  await write(manager, "f.txt", three("fix", 2, "manager"))
  const worker = await manager.spawn({ background: true })
  await edit(worker, "f.txt", "manager", "worker")
  await undo(manager)
  place.write("f.txt", three("fix", 2, 3))
  await apply(manager)
  await undo(worker)
  expect(place.read("f.txt")).toBe(three("fix", 2, "manager"))
})

test("the changes of a worktree that the user has deleted can still be applied", async () => {
  const place = await project(lab, { "f.txt": three(1, 2, 3) })
  const child = await place.spawn({ worktree: true })
  await edit(child, "f.txt", "1", "one")
  await shell(child, "echo x > made.txt")
  await child.finish()
  await place.root.notice(child)
  place.git("worktree", "remove", "--force", (await child.record()).worktree.directory)

  await rpc(lab, "apply", child)
  expect(["f.txt", "made.txt"].map(place.read)).toEqual([three("one", 2, 3), "x\n"])
})

test.each([true, false])(
  "an apply that finds a sibling's equal change does not make it the child's (worktrees: %s)",
  async (worktree) => {
    const place = await project(lab)
    const [child, sibling] = [await place.spawn({ worktree }), await place.spawn({ worktree })]
    await write(child, "same.txt", "x\n")
    await apply(child)
    await undo(child)
    await write(sibling, "same.txt", "x\n")
    await apply(sibling)
    expect([await apply(child), await undo(child), place.read("same.txt")]).toEqual([[], [], "x\n"])
  },
)
