import fs from "node:fs"
import path from "node:path"
import { expect, test } from "vitest"
import { nesting, rules } from "#lab/config"
import { needs, sharedLab } from "#lab/vitest"
import { task } from "../limits/support"
import { edit, project, rpc, shell, three, write } from "./support"

const lab = await sharedLab()

const forkOf = (root, source, input) =>
  root.launch("subagent_fork", { sessionID: source.id, prompt: "Go on.", background: true, ...input })

test("a child in a worktree starts from the files as they are, and its changes arrive only with apply", async () => {
  const place = await project(lab, { "f.txt": three(1, 2, 3), "gone.txt": "x\n", ".gitignore": "*.log\n" })
  place.write("f.txt", three(1, "uncommitted", 3))
  place.write("new file.txt", "untracked\n")
  fs.rmSync(place.at("gone.txt"))
  const gitState = place.gitState()
  const child = await place.spawn({ worktree: true })

  const seen = await shell(child, "ls; cat f.txt 'new file.txt'")
  expect(seen.text).toMatch(/uncommitted[^]*untracked/)
  expect(seen.text).not.toContain("gone.txt")
  await edit(child, "f.txt", "1", "by the child")
  await write(child, "ignored.log", "x\n")
  await shell(child, "echo x > made.txt; git add -A; git -c user.name=C -c user.email=c@example.com commit -m work")
  await child.finish()
  expect((await place.root.notice(child)).text).toContain("made.txt")
  expect(await place.root.notices(child)).toHaveLength(1)
  expect(await child.record()).toMatchObject({ changes: { files: 3 }, worktree: { applied: false } })
  expect(["f.txt", "made.txt"].map(place.read)).toEqual([three(1, "uncommitted", 3), undefined])

  place.write("f.txt", three("clash", "uncommitted", 3))
  await expect(rpc(lab, "apply", child)).rejects.toThrow("f.txt")
  expect(place.read("made.txt")).toBeUndefined()

  place.write("f.txt", three(1, "uncommitted", "meanwhile"))
  expect((await rpc(lab, "apply", child)).files).toEqual(["f.txt", "ignored.log", "made.txt"])
  expect(place.read("f.txt")).toBe(three("by the child", "uncommitted", "meanwhile"))
  expect((await child.record()).worktree.applied).toBe(true)

  await rpc(lab, "undo", child)
  expect(["f.txt", "made.txt"].map(place.read)).toEqual([three(1, "uncommitted", "meanwhile"), undefined])
  expect(place.gitState()).toEqual(gitState)
})

test("a foreground child works in its parent's folder of the worktree, and returns its result", async () => {
  const place = await project(lab, { "sub/f.txt": "old\n" })
  const root = await lab.root({ location: { directory: place.at("sub") } })
  const child = await root.spawn({ worktree: true })
  await write(child, "f.txt", "new\n")
  await child.finish("Rewrote it.")
  expect((await child.result).text).toMatch(/Rewrote it\.[^]*sub\/f\.txt/)
  expect(place.read("sub/f.txt")).toBe("old\n")
  await rpc(lab, "apply", child)
  expect(place.read("sub/f.txt")).toBe("new\n")
})

needs("deletion")("a worktree with unapplied changes goes only with a remove, whose ask says so", async () => {
  const { root, spawn } = await project(lab)
  const [removed, deleted, clean] = [
    await spawn({ worktree: true }),
    await spawn({ worktree: true }),
    await spawn({ worktree: true }),
  ]
  for (const child of [removed, deleted]) await write(child, "work.txt", "x\n")
  const directories = await Promise.all(
    [removed, deleted, clean].map(async (each) => (await each.record()).worktree.directory),
  )

  const call = root.call("subagent_remove", { sessionID: removed.id })
  const ask = await root.ask()
  expect(ask.request.metadata.worktrees).toEqual([directories[0]])
  await ask.allow()
  await call
  await root.remove()
  expect(directories.map((each) => fs.existsSync(each))).toEqual([false, true, false])
  expect(fs.existsSync(path.join(directories[1], "work.txt"))).toBe(true)
})

test("a fork goes on in its source's worktree, or in a copy of it, and can apply all that was done there", async () => {
  const { root, spawn, read } = await project(lab)
  const source = await spawn({ worktree: true })
  await write(source, "source.txt", "x\n")
  const [apart, sharing] = [await forkOf(root, source, { worktree: true }), await forkOf(root, source)]
  await write(apart, "apart.txt", "x\n")
  await write(sharing, "sharing.txt", "x\n")
  await rpc(lab, "remove", source, { sessionIDs: [source.id] })

  expect((await shell(sharing, "ls")).text).toMatch(/^sharing\.txt\nsource\.txt\n/)
  expect((await rpc(lab, "apply", apart)).files).toEqual(["apart.txt", "source.txt"])
  expect(read("sharing.txt")).toBeUndefined()
  expect((await rpc(lab, "apply", sharing)).files).toEqual(["sharing.txt"])
})

test.each([false, "empty"])("where git is %s, a worktree is refused and no child starts", async (git) => {
  const { root } = await project(lab, {}, { git })
  const result = await root.call("subagent", { agent: "general", description: "Task", prompt: "Go.", worktree: true })
  expect(result).toMatchObject({ error: true, text: expect.stringContaining("commit") })
  expect(await root.children()).toEqual([])
})

test("what a fork takes out of a shared worktree goes with its apply, though its source had applied it", async () => {
  const { root, spawn, read } = await project(lab)
  const source = await spawn({ worktree: true })
  await write(source, "scratch.txt", "x\n")
  const fork = await root.launch("subagent_fork", { sessionID: source.id, prompt: "Go on.", background: true })
  await rpc(lab, "apply", source)
  await shell(fork, "rm scratch.txt")
  expect((await rpc(lab, "apply", fork)).files).toEqual(["scratch.txt"])
  expect(read("scratch.txt")).toBeUndefined()
})

test("a fork's own worktree has no file of its busy source's that its apply leaves out", async () => {
  const place = await project(lab)
  const source = await place.spawn({ worktree: true })
  const busy = shell(source, "i=0; while true; do touch $((i += 1)).txt; sleep 0.02; done")
  await lab.poll("its first file", async () => (await rpc(lab, "changes", source)).files.length > 0)
  const input = { sessionID: source.id, prompt: "Go on.", background: true, worktree: true }
  const fork = await place.root.launch("subagent_fork", input)
  await source.interrupt()
  await busy

  const texts = (directory) => fs.readdirSync(directory).filter((name) => name.endsWith(".txt"))
  await rpc(lab, "apply", fork)
  expect(texts(place.directory)).toEqual(texts((await fork.record()).worktree.directory))
})

test.each([
  ["a submodule", (child) => write(child, "sub/f.txt", "x\n")],
  ["a repository of its own", (child) => shell(child, "git init app && echo x > app/f.txt")],
])("work inside %s blocks no apply, and the worktree goes only after an ask that says so", async (_, work) => {
  const place = await project(lab)
  place.git("update-index", "--add", "--cacheinfo", `160000,${place.git("rev-parse", "HEAD").trim()},sub`)
  place.git("commit", "--message", "A submodule")
  fs.mkdirSync(place.at("sub"))
  const child = await place.spawn({ worktree: true })
  await write(child, "plain.txt", "x\n")
  expect((await rpc(lab, "changes", child)).partial).toBeUndefined()
  await work(child)
  await child.finish()

  expect((await rpc(lab, "apply", child)).files).toEqual(["plain.txt"])
  expect((await rpc(lab, "changes", child)).partial).toBe(true)
  void place.root.call("subagent_remove", { sessionID: child.id })
  expect((await place.root.ask()).request.metadata.worktrees).toEqual([(await child.record()).worktree.directory])
})

test("a fork's apply does not delete a file that its source has had git ignore", async () => {
  const place = await project(lab)
  place.write("local.cfg", "the user's\n")
  const source = await place.spawn({ worktree: true })
  await write(source, ".gitignore", "*.cfg\n")
  const input = { sessionID: source.id, prompt: "Go on.", background: true, worktree: true }
  await rpc(lab, "apply", await place.root.launch("subagent_fork", input))
  expect([".gitignore", "local.cfg"].map(place.read)).toEqual(["*.cfg\n", "the user's\n"])
})

test("undoing a worktree that was never applied leaves the same change of another that was", async () => {
  const { spawn, read } = await project(lab)
  const [chosen, rejected] = [await spawn({ worktree: true }), await spawn({ worktree: true })]
  for (const child of [chosen, rejected]) await write(child, "same.txt", "x\n")
  await rpc(lab, "changes", rejected)
  await rpc(lab, "apply", chosen)
  await rpc(lab, "undo", rejected)
  expect(read("same.txt")).toBe("x\n")
})

test("what a child takes back in its worktree after an apply is a change to apply", async () => {
  const { spawn, read } = await project(lab)
  const child = await spawn({ worktree: true })
  for (const name of ["keep.txt", "debug.txt"]) await write(child, name, "x\n")
  await rpc(lab, "apply", child)
  await shell(child, "rm debug.txt")
  expect((await rpc(lab, "changes", child)).files[0]).toMatchObject({ path: "debug.txt", pending: true })
  expect((await child.record()).worktree.applied).toBe(false)
  await rpc(lab, "apply", child)
  expect(read("debug.txt")).toBeUndefined()
})

test("a person's remove is refused once if the record did not show the worktree's unapplied changes", async () => {
  const { root, spawn } = await project(lab)
  const child = await spawn({ worktree: true })
  await child.finish()
  await root.notice(child)
  const { directory } = (await child.record()).worktree
  fs.writeFileSync(path.join(directory, "by hand.txt"), "x\n")
  const remove = () => rpc(lab, "remove", child, { sessionIDs: [child.id] })

  await expect(remove()).rejects.toThrow(directory)
  expect(await child.record()).toMatchObject({ changes: { files: 1 }, worktree: { applied: false } })
  await remove()
  expect(fs.existsSync(directory)).toBe(false)
})

test("a remove that names the worktrees of which the person was warned deletes no other", async () => {
  const child = await (await project(lab)).spawn({ worktree: true })
  await write(child, "work.txt", "x\n")
  const { directory } = await lab.poll("the record to show it", async () => {
    const { changes, worktree } = await child.record()
    return changes && worktree
  })
  const remove = (worktrees) => rpc(lab, "remove", child, { sessionIDs: [child.id], worktrees })

  await expect(remove([])).rejects.toThrow(directory)
  await remove([directory])
  expect(fs.existsSync(directory)).toBe(false)
})

test("a worktree that gets its first change while a remove stops its child is kept, and named", async () => {
  const child = await (await project(lab)).spawn({ worktree: true })
  const started = lab.sandbox.path(`${child.id}.started`)
  shell(child, `trap 'echo x > saved.txt; exit' TERM; touch '${started}'; sleep 600 & wait`).catch(() => {})
  await lab.poll("the command to start", () => fs.existsSync(started))
  const { directory } = (await child.record()).worktree

  const { removed, notes } = await rpc(lab, "remove", child, { sessionIDs: [child.id] })
  expect(removed).toEqual([child.id])
  expect(fs.readFileSync(path.join(directory, "saved.txt"), "utf8")).toBe("x\n")
  expect(notes).toEqual([expect.stringContaining(directory)])
})

test("a worktree that git can no longer read is removed at the second try", async () => {
  const { root, spawn } = await project(lab)
  const child = await spawn({ worktree: true })
  await child.finish()
  await root.notice(child)
  fs.writeFileSync(path.join((await child.record()).worktree.directory, ".git"), "gitdir: moved away\n")
  const remove = () => rpc(lab, "remove", child, { sessionIDs: [child.id] })

  await expect(remove()).rejects.toThrow("worktree")
  await remove()
  expect(await root.children()).toEqual([])
})

test("a config that git ignores holds in a worktree too, and is no change of the child's", async () => {
  const files = {
    ".gitignore": "opencode.json\n.opencode\n",
    ".opencode/opencode.json": JSON.stringify(rules("deny", "shell")),
  }
  const place = await project(lab, files, { config: rules("deny", "webfetch") })
  const child = await place.spawn({ worktree: true })
  const { tools } = (await child.finish()).request
  expect(["read", "shell", "webfetch"].map((tool) => tools.includes(tool))).toEqual([true, false, false])
  expect((await rpc(lab, "changes", child)).files).toEqual([])
})

test.each(["AGENTS.md", ".opencode/package.json"])(
  "an edit to an ignored %s is applied like any other",
  async (file) => {
    const place = await project(lab, { ".gitignore": `${file}\n`, [file]: '{ "name": "old" }\n' })
    const child = await place.spawn({ worktree: true })
    await edit(child, file, "old", "new")
    await rpc(lab, "apply", child)
    expect(place.read(file)).toContain("new")
  },
)

test("no worktree is made that would lack the rules of a config above the repository", async () => {
  const outer = await project(lab, {}, { git: false, config: rules("deny", "shell") })
  fs.cpSync((await project(lab)).directory, outer.at("inner"), { recursive: true })
  const root = await lab.root({ location: { directory: outer.at("inner") } })
  const refusal = await root.call("subagent", task("Go.", { worktree: true, background: true }))
  expect(refusal).toMatchObject({ error: true, text: expect.stringContaining(outer.at("opencode.json")) })
  expect(await root.children()).toEqual([])
})

test("a child in a worktree changes no file of the project itself, and reads there only what the rules allow", async () => {
  const permissions = [{ action: "read", resource: "secrets/*", effect: "deny" }]
  const files = { "f.txt": "old\n", "secrets/key": "hunter2\n" }
  const place = await project(lab, files, { config: { permissions } })
  const child = await place.spawn({ worktree: true })
  const { directory } = (await child.record()).worktree
  const refused = await edit(child, place.at("f.txt"), "old", "new")
  expect([refused.text, place.read("f.txt")]).toEqual([expect.stringContaining(`${directory}/f.txt`), "old\n"])
  expect((await child.call("read", { path: place.at("f.txt") })).text).toContain("old")
  expect((await child.call("read", { path: place.at("secrets/key") })).text).not.toContain("hunter2")
})

test("a check that names the project's own folder is no check of a worktree", async () => {
  const place = await project(lab, { "f.txt": "old\n" })
  for (const [check, passed] of [
    [`test -s "${place.at("f.txt")}"`, false],
    [`true -I${place.directory}`, false],
    ["test -s f.txt", true],
    [`test ! -e "src${place.directory}"`, true],
  ]) {
    const child = await place.spawn({ worktree: true, check })
    await child.finish()
    await place.root.notice(child)
    expect((await child.record()).check).toMatchObject({ passed, attempts: Number(passed) })
  }
})

test("nor does a fork's or a nested worktree reach the one that it was copied from, or the project", async () => {
  const place = await project(lab, { "f.txt": "old\n" }, { config: nesting })
  const manager = await place.spawn({ agent: "manager", worktree: true })
  const theirs = path.join((await manager.record()).worktree.directory, "f.txt")
  const nested = await manager.spawn({ worktree: true, background: true })
  const input = { sessionID: manager.id, prompt: "Go.", background: true, worktree: true }
  for (const child of [nested, await place.root.launch("subagent_fork", input)])
    for (const file of [theirs, place.at("f.txt")]) await edit(child, file, "old", "new")
  expect([fs.readFileSync(theirs, "utf8"), place.read("f.txt")]).toEqual(["old\n", "old\n"])
})

test.each([false, true])(
  "a fork of a subagent inside a worktree stays out of the project until applied (%s)",
  async (worktree) => {
    const place = await project(lab, {}, { config: nesting })
    const manager = await place.spawn({ agent: "manager", worktree: true })
    const worker = await manager.spawn({ background: true })
    await write(worker, "first.txt", "x\n")
    const input = { sessionID: worker.id, prompt: "Go.", background: true, worktree }
    const fork = await place.root.launch("subagent_fork", input)
    await write(fork, "second.txt", "x\n")
    expect(["first.txt", "second.txt"].map(place.read)).toEqual([undefined, undefined])
    await rpc(lab, "apply", fork)
    expect(["first.txt", "second.txt"].map(place.read)).toEqual(["x\n", "x\n"])
  },
)

test("a checkout inside its main one gets a worktree, and so do rules that a link leads to", async () => {
  const place = await project(lab, { ".gitignore": ".opencode\ninner\n" }, { config: rules("deny", "webfetch") })
  place.git("worktree", "add", "inner")
  const team = await project(lab, {}, { git: false, config: rules("deny", "shell") })
  fs.symlinkSync(path.relative(place.at("inner"), team.directory), place.at("inner/.opencode"))
  const root = await lab.root({ location: { directory: place.at("inner") } })
  const child = await root.spawn({ worktree: true, background: true })
  await edit(child, ".opencode/opencode.json", "deny", "allow")
  const { tools } = (await child.finish()).request
  expect(["read", "shell", "webfetch"].map((tool) => tools.includes(tool))).toEqual([true, false, false])
  expect(team.read("opencode.json")).toContain("deny")
})

test("what a skill or opencode generates among the ignored config is no change", async () => {
  const generated = [".agents/skills/a/__pycache__/a.pyc", ".opencode/bun.lock"]
  const files = Object.fromEntries(generated.map((file) => [file, "old"]))
  const place = await project(lab, { ...files, ".gitignore": "__pycache__\n.opencode\n" })
  const child = await place.spawn({ worktree: true })
  await shell(child, generated.map((file) => `mkdir -p ${path.dirname(file)}; echo new > ${file}`).join("; "))
  expect((await rpc(lab, "changes", child)).files).toEqual([])
})

test("an apply brings the bytes that are in the worktree, whatever git would make of them", async () => {
  const attributes = "* text=auto\n*.nb filter=strip\n"
  const place = await project(lab, { ".gitattributes": attributes, "ends.bat": "a\nb\n", "a.nb": "code\n" })
  place.git("config", "filter.strip.clean", "grep -v ^OUT")
  const child = await place.spawn({ worktree: true })
  const written = { "new.bat": "x\r\n", "ends.bat": "a\r\nb\r\n", "a.nb": "code\nmore\nOUT 1\n" }
  for (const [file, content] of Object.entries(written)) await write(child, file, content)
  await shell(child, "printf 'y\\r\\n' > made.bat")
  await rpc(lab, "apply", child)
  expect([...Object.keys(written), "made.bat"].map(place.read)).toEqual([...Object.values(written), "y\r\n"])

  await shell(child, "printf 'y\\n' > made.bat; echo 'OUT 2' >> a.nb; rm new.bat")
  await rpc(lab, "apply", child)
  expect(["made.bat", "a.nb", "new.bat"].map(place.read)).toEqual(["y\n", `${written["a.nb"]}OUT 2\n`, undefined])
})

test("a large file that has come and gone in a worktree is no change", async () => {
  const child = await (await project(lab)).spawn({ worktree: true })
  const listed = async () => (await rpc(lab, "changes", child, { stat: true })).files
  await shell(child, "head -c 6000000 /dev/zero > app")
  expect(await listed()).toMatchObject([{ path: "app", tooLarge: true }])
  await shell(child, "rm app")
  expect(await listed()).toEqual([])
})

const pending = async (child) => (await rpc(lab, "changes", child, { stat: true })).files.map((file) => file.path)

test("what a command made in a worktree is no change once git ignores it, however much it is", async () => {
  const { spawn, read } = await project(lab, { "package.json": "old\n", ".gitattributes": "* text=auto\n" })
  const child = await spawn({ worktree: true })
  await shell(child, "mkdir deps; printf 'a\\r\\n' > deps/crlf")
  expect(await pending(child)).toEqual(["deps/crlf"])
  await shell(child, "for n in $(seq 2100); do echo $n > deps/$n; done; echo new > package.json")
  expect(await pending(child)).toHaveLength(2102)
  await shell(child, "echo deps > .gitignore")
  expect(await pending(child)).toEqual([".gitignore", "package.json"])
  await rpc(lab, "apply", child)
  expect(["package.json", "deps/1"].map(read)).toEqual(["new\n", undefined])
})

test("a folder that a link replaces in a worktree hides no change", async () => {
  const child = await (await project(lab, { "lib/f.txt": "old\n" })).spawn({ worktree: true })
  await write(child, "lib/f.txt", "new\n")
  await shell(child, "mv lib src && ln -s src lib")
  expect(await pending(child)).toEqual(["lib", "lib/f.txt", "src/f.txt"])
})

test("a fork goes on from the bytes that its source wrote, whatever git would make of them", async () => {
  const { root, spawn, read } = await project(lab, { ".gitattributes": "* text=auto\n" })
  const source = await spawn({ worktree: true })
  await write(source, "d.csv", "1\r\n2\r\n")
  await source.finish()
  const apart = await forkOf(root, source, { worktree: true })
  await shell(apart, "sed -i s/2/3/ d.csv")
  await rpc(lab, "apply", apart)
  expect(read("d.csv")).toBe("1\r\n3\r\n")

  await rpc(lab, "undo", apart)
  await rpc(lab, "apply", source)
  expect(await pending(await forkOf(root, source))).toEqual([])
})
