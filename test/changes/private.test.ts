import fs from "node:fs"
import { expect, test } from "vitest"
import { ownLab, sharedLab } from "#lab/vitest"
import { prepared, undoAll } from "./prepared"
import { edit, meanwhile, project, rpc, shell, started, write } from "./support"

const lab = await sharedLab()

const mode = (file) => (fs.statSync(file).mode & 0o777).toString(8)
const undo = (child) => undoAll(lab, child)

/** A project that has these files, each with its permissions and all with the same text. */
async function withFiles(modes, input) {
  const place = await project(lab, Object.fromEntries(Object.keys(modes).map((file) => [file, "text\n"])))
  for (const [file, mode] of Object.entries(modes)) fs.chmodSync(place.at(file), mode)
  const now = (files = Object.keys(modes)) => Object.fromEntries(files.map((file) => [file, mode(place.at(file))]))
  return { place, now, child: await place.spawn(input) }
}

const FILES = { "certs/my key": "600", "plain.txt": "644", "run.sh": "755" }

test.each([
  ["rm 'certs/my key' plain.txt run.sh"],
  ["cd certs && rm 'my key' ../plain.txt"],
  [{ command: "rm 'my key' ../plain.txt", workdir: "certs" }],
  ["mv certs moved"],
  ["chmod u+x certs/*"],
  ["sed -i s/text/other/ certs/*", "rm -r certs"],
  ["echo other > new && mv new 'certs/my key'"],
  ["rm 'certs/my key'", "mkdir -p certs; echo other > 'certs/my key'"],
  ["chmod 700 plain.txt; chmod 600 run.sh"],
  ["mv plain.txt moved && chmod 600 moved"],
  ["rm -r certs *.txt *.sh"],
  ["git rm -rqf ."],
  ['for key in certs/*; do echo other > new && mv new "$key"; done'],
])("files have their permissions again after the undo of %j", async (...calls) => {
  const { place, now, child } = await withFiles(FILES)
  for (const call of calls) {
    await child.call("shell", call.command ? call : { command: call })
    await rpc(lab, "changes", child)
  }
  await undo(child)
  expect([place.read("certs/my key"), now()]).toEqual(["text\n", FILES])
})

test("a file that the user has made private between two edits stays so", async () => {
  const { place, now, child } = await withFiles({ f: "644" })
  await edit(child, "f", "text", "one")
  fs.chmodSync(place.at("f"), "600")
  await edit(child, "f", "one", "two")
  await undo(child)
  expect([place.read("f"), now()]).toEqual(["text\n", { f: "600" }])
})

test.each([false, true])("new files with equal bytes each keep their permissions (worktree: %s)", async (worktree) => {
  const { now, child } = await withFiles(FILES, { worktree })
  await shell(child, "touch a b c; chmod 644 a c; chmod 600 b")
  if (worktree) await rpc(lab, "apply", child)
  await undo(child)
  await rpc(lab, "apply", child)
  expect(now(["a", "b", "c"])).toEqual({ a: "644", b: "600", c: "644" })
})

test("a private file stays so when what was done to it in a worktree is applied and undone", async () => {
  const { place, now, child } = await withFiles({ ...FILES, tool: "600" }, { worktree: true })
  await shell(child, "rm -r certs plain.txt; chmod +x tool")
  await rpc(lab, "apply", child)
  expect([place.read("certs/my key"), now(["tool"])]).toEqual([undefined, { tool: "700" }])
  await undo(child)
  expect(now()).toEqual({ ...FILES, tool: "600" })
})

const FOLDERS = { "a/secret": "700", "a/secret/open": "755", "a/secret/open/f": "644", a: "755", team: "750" }

async function withFolders(input) {
  const made = await withFiles({ "a/secret/open/f": "644", "team/g": "644" }, input)
  for (const [file, mode] of Object.entries(FOLDERS)) fs.chmodSync(made.place.at(file), mode)
  return made
}

test.each(["rm -r a team", "mv a/secret moved; rm -r t*", "rm -r a team; mkdir -p a/secret team"])(
  "folders have their permissions again after the undo of %j",
  async (command) => {
    const { now, child } = await withFolders()
    await shell(child, command)
    await undo(child)
    expect(now(Object.keys(FOLDERS))).toEqual(FOLDERS)
  },
)

test.each([
  ["a command", false],
  ["a tool", false],
  ["a command", true],
])("an apply makes a folder as private as it was when %s filled it (worktree: %s)", async (by, worktree) => {
  const { place, now, child } = await withFiles(FILES, { worktree })
  await shell(child, "mkdir -m 700 vault")
  await (by === "a tool" ? write(child, "vault/new", "text\n") : shell(child, "echo text > vault/new"))
  if (worktree) await rpc(lab, "apply", child)
  await undo(child)
  fs.rmSync(place.at("vault"), { recursive: true, force: true })
  await rpc(lab, "apply", child)
  expect(now(["vault"])).toEqual({ vault: "700" })
})

test("files that git does not track have their permissions again, also those that siblings have just made", async () => {
  const { place, now, child: sibling } = await withFiles({})
  place.write("key", "secret\n")
  fs.chmodSync(place.at("key"), "600")
  await shell(sibling, "echo one > commanded; chmod 640 commanded")
  await rpc(lab, "changes", sibling)
  await write(sibling, "written", "two\n")
  const before = now(["key", "commanded", "written"])
  const child = await place.spawn()
  await shell(child, "git clean -fq")
  await undo(child)
  expect(now(Object.keys(before))).toEqual(before)
})

test("a file whose permissions nobody saw comes back private", async () => {
  const { place, now, child } = await withFiles({ key: "600" })
  const step = await child.step()
  fs.rmSync(place.at("key"))
  step.call("shell", { command: "true" }).end()
  await child.step()
  await undo(child)
  expect(now()).toEqual({ key: "600" })
})

test("an undo that a kill cuts short leaves nothing more open than it was", async () => {
  const lab = await ownLab()
  const names = [...Array.from({ length: 200 }, (_, index) => `files/${index}.txt`), "secret/key"]
  const place = await project(lab, Object.fromEntries(names.map((name) => [name, "text\n"])))
  const modes = { secret: 0o700, "secret/key": 0o600 }
  for (const [file, mode] of Object.entries(modes)) fs.chmodSync(place.at(file), mode)
  const child = await place.spawn()
  await shell(child, "rm -r files/* secret")
  await child.finish()
  await place.root.notice(child)

  const watcher = fs.watch(place.at("files"), (_, name) => name.endsWith(".txt") && void lab.server.kill())
  await rpc(lab, "undo", child, { agreed: names }).catch(() => {})
  watcher.close()
  await lab.restart()
  await lab.poll("the undo to be finished", async () => (await child.record()).changes.undone)
  for (const [file, mode] of Object.entries(modes)) expect(fs.statSync(place.at(file)).mode & 0o777).toBe(mode)
})

test("a project is surveyed only if opencode takes snapshots of it", async () => {
  const lab = await ownLab({ serve: false })
  await lab.serve({ env: { GIT_TRACE: lab.sandbox.path("~/git.log") } })
  async function surveyed(config) {
    await shell(await (await project(lab, { f: "text\n" }, { config })).spawn(), "true")
    return lab.sandbox.read("~/git.log").includes("ls-files -z --full-name")
  }
  expect([await surveyed({ snapshots: false }), await surveyed({})]).toEqual([false, true])
})

test.each([
  [".env", undefined],
  ["vault/key", { permissions: [{ action: "read", resource: "vault/*", effect: "deny" }] }],
])("a parent's diff has no line of %s, which it may not read freely, and a person's has", async (file, config) => {
  const place = await project(lab, { ".gitignore": ".env\n", [file]: "KEY=hunter2\nPORT=1\n" }, { config })
  const child = await place.spawn()
  await edit(child, file, "PORT=1", "PORT=2")
  await write(child, "open.txt", "for all\n")
  await child.finish()
  await place.root.notice(child)
  const { text } = await place.root.call("subagent_changes", { sessionID: child.id })
  expect([file, "+for all", "hunter2"].map((each) => text.includes(each))).toEqual([true, true, false])
  expect((await rpc(lab, "changes", child)).diff).toContain("hunter2")
})

test("a private file that is moved in a worktree is private after the apply", async () => {
  const place = await prepared(lab, { "secret/key": "key\n" }, "commit; chmod 700 secret; chmod 600 secret/key")
  const child = await place.spawn({ worktree: true })
  await shell(child, "mv secret vault")
  await rpc(lab, "apply", child)
  expect(["vault", "vault/key"].map(place.at).map(mode)).toEqual(["700", "600"])
})

/** Enough files for a survey to be used again. */
const MANY = "mkdir many; (cd many; seq 5000 | xargs touch); commit"

test("a key that a sibling's command has replaced with a private one comes back private", async () => {
  const place = await prepared(lab, { "certs/key": "placeholder\n" }, MANY)
  const [sibling, child] = [await place.spawn(), await place.spawn()]
  await shell(sibling, "rm certs/key; umask 077; echo real > certs/key")
  await rpc(lab, "changes", sibling)
  await child.call("read", { path: "certs/key" })
  await shell(child, "rm -r certs")
  await undoAll(lab, child)
  expect([place.read("certs/key"), mode(place.at("certs/key"))]).toEqual(["real\n", "600"])
})

test("ordinary files that the parent's command has made come back ordinary", async () => {
  const place = await prepared(lab, { "app/f.txt": "f\n" }, MANY)
  const child = await place.spawn()
  await shell(child, "true")
  await shell(place.root, "mkdir gen; echo a > gen/a.txt; echo b > gen/b.sh; chmod +x gen/b.sh")
  await child.call("read", { path: "app/f.txt" })
  await shell(child, "rm -r gen")
  await undoAll(lab, child)
  expect(["gen/a.txt", "gen/b.sh"].map(place.at).map(mode)).toEqual(["644", "755"])
})

test.each(["sibling", "parent"])(
  "a key that the %s replaces during a child's command comes back private",
  async (who) => {
    const place = await prepared(
      lab,
      { key: "secret\n", "vault/key": "secret\n" },
      "commit; chmod 600 key; chmod 700 vault",
    )
    const [child, other] = [await place.spawn(), who === "parent" ? place.root : await place.spawn()]
    await meanwhile(lab, child, () => shell(other, "echo placeholder > new && mv new key && mv vault moved"))
    await undo(child)
    expect([place.read("key"), ...["key", "vault"].map(place.at).map(mode)]).toEqual(["secret\n", "600", "700"])
  },
)

test.each([
  ["sibling", "600"],
  ["sibling", "644"],
  ["parent", "600"],
])("a file that the %s replaces while the child's model writes was %s, and comes back so", async (who, was) => {
  const place = await prepared(lab, { key: "secret\n" }, `commit; chmod ${was} key`)
  const [child, other] = [await place.spawn(), who === "parent" ? place.root : await place.spawn()]
  const step = await started(lab, child)
  await shell(other, "echo placeholder > new && mv new key")
  await shell(other, "true")
  step.call("shell", { command: "echo more >> key" }).end()
  await child.step()
  await undo(child)
  expect([place.read("key"), mode(place.at("key"))]).toEqual(["secret\n", was])
})

test("a small file that takes the name of a large one, which an earlier step deleted, is listed", async () => {
  const place = await prepared(lab, { f: "f\n" }, `${MANY}; head -c 3000000 /dev/zero > out.json`)
  const child = await place.spawn()
  await shell(child, "rm out.json")
  await shell(child, "echo small > out.json")
  expect((await rpc(lab, "changes", child, { stat: true })).files).toMatchObject([
    { path: "out.json", status: "added" },
  ])
})
