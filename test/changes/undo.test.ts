import fs from "node:fs"
import { expect, test } from "vitest"
import { nesting, rules } from "#lab/config"
import { onPlugin } from "#lab/host"
import { KEYS, Terminal } from "#lab/terminal"
import { sharedLab } from "#lab/vitest"
import { exchanges } from "../docs/manual"
import { launcher, machine } from "../setup/support"
import { edit, project, rpc, shell, three, write } from "./support"

const lab = await sharedLab({ config: nesting })
const client = onPlugin() ? { client: launcher, env: (await machine()).env } : {}
const command = (...args) => lab.run(["subagent", ...args, "--server", lab.server.url], client)

test("of three children on one file, one has its own diff and its own undo, with what its command did", async () => {
  const files = { "shared.txt": three(1, 2, 3), "other.txt": "old\n", "a test.js": "test\n" }
  const place = await project(lab, files)
  const [a, b, c] = [await place.spawn(), await place.spawn(), await place.spawn()]
  await edit(a, "shared.txt", "1", "by a")
  await edit(b, "shared.txt", "2", "by b")
  // A sibling's edit falls inside the step in which the command runs.
  const step = await b.step()
  await step.text("Cleaning up.").received()
  await edit(c, "shared.txt", "3", "by c")
  await b.call("shell", { command: "sed s/old/new/ other.txt > t && mv t other.txt && rm 'a test.js'" }, step)
  await b.finish()
  const gitState = place.gitState()

  const { text } = await place.root.notice(b)
  for (const fact of ["shared.txt", "other.txt", "a test.js", "+1 -1", a.id, c.id]) expect(text).toContain(fact)
  expect((await b.record()).changes).toEqual({ files: 3, added: 2, removed: 3 })
  expect((await rpc(lab, "changes", b, { stat: true })).files).toEqual([
    { path: "a test.js", status: "deleted", added: 0, removed: 1, shell: true },
    { path: "other.txt", status: "modified", added: 1, removed: 1, shell: true },
    { path: "shared.txt", status: "modified", added: 1, removed: 1, also: [a.id, c.id] },
  ])
  const diff = await command("diff", b.id)
  expect(diff.stdout.match(/^[+-]\w.*/gm)).toEqual(["-test", "-old", "+new", "-2", "+by b"])

  expect(await command("undo", b.id)).toMatchObject({ code: 1, stderr: expect.stringContaining("other.txt") })
  expect(place.read("shared.txt")).toBe(three("by a", "by b", "by c"))
  expect((await command("undo", b.id, "--yes")).code).toBe(0)
  expect(Object.keys(files).map(place.read)).toEqual([three("by a", 2, "by c"), "old\n", "test\n"])
  expect((await b.record()).changes.undone).toBe(true)
  expect((await place.root.inbox()).map((item) => item.payload.text).join()).toContain("shared.txt")

  expect((await command("apply", b.id)).code).toBe(0)
  expect(Object.keys(files).map(place.read)).toEqual([three("by a", "by b", "by c"), "new\n", undefined])
  expect((await b.record()).changes).toEqual({ files: 3, added: 2, removed: 3 })
  expect(place.gitState()).toEqual(gitState)
})

test("the commands of changes.md print what the page shows", async () => {
  const place = await project(lab, { "src/api.ts": three(1, 2, 3), "test/api.test.ts": "test\n".repeat(40) })
  const [child, sibling] = [await place.spawn(), await place.spawn()]
  await edit(child, "src/api.ts", "1", "one")
  await edit(sibling, "src/api.ts", "3", "three")
  await shell(child, "rm test/api.test.ts")
  await child.finish()
  const examples = exchanges("docs/changes.md", "console", "$")
  expect(examples).toHaveLength(2)
  for (const { input, output } of examples) {
    const [, , verb, , flag] = input.split(" ")
    expect((await command(verb, child.id, flag)).stdout.trimEnd()).toBe(output.trimEnd())
  }
})

test("at a terminal, undo lists what a command changed, and can keep that", async () => {
  const { spawn, read } = await project(lab)
  const child = await spawn()
  await write(child, "certain.txt", "x\n")
  await shell(child, "echo x > unsure.txt")
  const terminal = new Terminal(lab, ["subagent", "undo", child.id, "--server", lab.server.url], client)
  await terminal.shows(/unsure\.txt[^]*\[k\]/)
  terminal.type(`k${KEYS.enter}`)
  expect(await terminal.exited).toBe(0)
  expect(["certain.txt", "unsure.txt"].map(read)).toEqual([undefined, "x\n"])
})

test("an undo that conflicts names the file, changes nothing and stops nobody", async () => {
  const place = await project(lab, { "f.txt": "first\n" }, { git: "empty" })
  const child = await place.spawn()
  await write(child, "new.txt", "new\n")
  await write(child, "f.txt", "by the child\n")
  place.write("f.txt", "by a person\n")

  await expect(rpc(lab, "undo", child)).rejects.toThrow("f.txt")
  expect(["new.txt", "f.txt"].map(place.read)).toEqual(["new\n", "by a person\n"])
  expect((await child.record()).state).toBe("running")

  expect((await rpc(lab, "undo", child, { keep: ["f.txt"] })).files).toEqual(["new.txt"])
  expect(await child.record()).toMatchObject({ state: "idle", ending: { reason: "cancelled", by: "user" } })
})

test("an undo takes a descendant's changes too, ignored files and links included, and nothing outside the project", async () => {
  const place = await project(lab, { ".gitignore": ".env\n", ".env": "old\n", "real.txt": "old\n" })
  fs.symlinkSync("real.txt", place.at("link.txt"))
  fs.symlinkSync(lab.sandbox.path("outside.txt"), place.at("out.txt"))
  lab.sandbox.write("outside.txt", "old\n")
  const manager = await place.spawn({ agent: "manager" })
  const worker = await manager.spawn({ background: true })
  await write(manager, ".env", "new\n")
  for (const file of ["link.txt", "out.txt", "deep/er/new.txt"]) await write(worker, file, "new\n")

  expect((await rpc(lab, "undo", manager)).files).toEqual([".env", "deep/er/new.txt", "real.txt"])
  expect([".env", "real.txt", "out.txt"].map(place.read)).toEqual(["old\n", "old\n", "new\n"])
  expect(fs.readlinkSync(place.at("link.txt"))).toBe("real.txt")
  expect(fs.existsSync(place.at("deep"))).toBe(false)
})

test.each(["committed", "empty"])(
  "a command's changes of every kind are undone, in a repository that is %s",
  async (git) => {
    const files = {
      ".gitattributes": "*.bat eol=crlf\n",
      "run.bat": "a\r\nb\r\n",
      "dir/f.txt": "f\n",
      "run.sh": "true\n",
    }
    const place = await project(lab, files, { git })
    const child = await place.spawn()
    await shell(
      child,
      "printf 'c\\r\\n' >> run.bat; mv dir moved; chmod +x run.sh; ln -s run.sh link; printf '\\0\\1' > bin",
    )
    const { files: all, diff } = await rpc(lab, "changes", child)
    const listed = all.map((file) => file.path)
    const made = () => [
      ...listed.map(place.read),
      fs.readlinkSync(place.at("link")),
      fs.statSync(place.at("run.sh")).mode & 0o100,
    ]
    const after = made()
    expect(listed).toEqual(["bin", "dir/f.txt", "link", "moved/f.txt", "run.bat", "run.sh"])

    await rpc(lab, "undo", child, { agreed: listed })
    expect(Object.keys(files).map(place.read)).toEqual(Object.values(files))
    expect(["bin", "link", "moved/f.txt"].map(place.read)).toEqual([undefined, undefined, undefined])
    expect(fs.statSync(place.at("run.sh")).mode & 0o100).toBe(0)

    await rpc(lab, "apply", child)
    expect(made()).toEqual(after)
    await rpc(lab, "undo", child, { agreed: listed })
    place.write("child.patch", diff)
    place.git("apply", "child.patch")
    expect(made()).toEqual(after)
  },
)

test("outside git the file tools' changes are known, and the list says that it is partial", async () => {
  const place = await project(lab, {}, { git: false })
  const child = await place.spawn()
  await shell(child, "echo x > unknown.txt")
  expect((await command("diff", child.id, "--stat")).stdout).toMatch(/that is known[^]*partial/)
  await write(child, "known.txt", "x\n")
  await child.finish()
  expect((await place.root.notice(child)).text).toMatch(/known\.txt[^]*partial/)
  expect(await rpc(lab, "changes", child)).toMatchObject({ files: [{ path: "known.txt" }], partial: true })
  expect((await rpc(lab, "undo", child)).notes).toContainEqual(expect.stringContaining("could not be seen"))
  expect(["known.txt", "unknown.txt"].map(place.read)).toEqual([undefined, "x\n"])
})

test("the list is partial too once a command has run in the background", async () => {
  const child = await (await project(lab)).spawn()
  await shell(child, "true")
  expect((await rpc(lab, "changes", child)).partial).toBeUndefined()
  await child.call("shell", { command: "true", background: true })
  expect((await rpc(lab, "changes", child)).partial).toBe(true)
})

test("a child that only reads has no changes, and nothing is kept for it", async () => {
  const place = await project(lab, { "f.txt": "x\n" })
  const child = await place.spawn()
  await child.call("read", { path: "f.txt" })
  await shell(child, "ls")
  await child.finish("Read it.")
  expect((await place.root.notice(child)).text).toMatch(/>\nRead it\.\n<\/subagent>$/)
  expect((await child.record()).changes).toBeUndefined()
  expect(fs.existsSync(lab.sandbox.path(`~/.local/share/opencode/subagent-changes/${child.id}`))).toBe(false)
})

test("a parent pages through a diff, and its undo and apply ask", async () => {
  const { root, spawn, read } = await project(lab)
  const child = await spawn()
  const lines = Array.from({ length: 2000 }, (_, index) => `line ${index}`)
  await write(child, "long.txt", lines.join("\n"))
  await child.finish()
  await root.notice(child)

  const first = await root.call("subagent_changes", { sessionID: child.id })
  const cursor = /next cursor: (\S+)/.exec(first.text)[1]
  const second = await root.call("subagent_changes", { sessionID: child.id, cursor })
  expect(`${first.text}\n${second.text}`.match(/(?<=^\+)line \d+$/gm)).toEqual(lines)

  for (const [action, content] of [
    ["undo", undefined],
    ["apply", lines.join("\n")],
  ]) {
    const call = root.call("subagent_changes", { sessionID: child.id, action })
    const ask = await root.ask()
    expect(ask.request).toMatchObject({ action: "subagent_changes", metadata: { action, paths: ["long.txt"] } })
    await ask.allow()
    expect((await call).error).toBe(false)
    expect(read("long.txt")).toBe(content)
  }
})

test("a rule lets a parent undo unasked, but not what a command changed, nor a file that it may not edit", async () => {
  const locked = { agents: { build: { permissions: [{ action: "edit", resource: "locked.txt", effect: "deny" }] } } }
  const { root, spawn, read } = await project(lab, {}, { config: { ...rules("allow", "subagent_changes"), ...locked } })
  const [plain, commanding, forbidden] = [await spawn(), await spawn(), await spawn()]
  await write(plain, "plain.txt", "x")
  await shell(commanding, "echo x > shell.txt")
  await write(forbidden, "locked.txt", "x")
  const undo = (child) => root.call("subagent_changes", { sessionID: child.id, action: "undo" })

  expect((await undo(plain)).error).toBe(false)
  expect((await undo(forbidden)).error).toBe(true)
  await rpc(lab, "undo", forbidden)
  const applied = await root.call("subagent_changes", { sessionID: forbidden.id, action: "apply" })
  expect([applied.error, read("locked.txt")]).toEqual([true, undefined])
  await rpc(lab, "apply", forbidden)
  const asked = undo(commanding)
  const ask = await root.ask()
  expect(ask.request.message).toContain("shell.txt")
  // These are all that the web client shows.
  expect(ask.request.resources.filter((each) => each.includes("shell.txt"))).toHaveLength(1)
  await ask.reject("That is mine.")
  expect((await asked).error).toBe(true)
  expect(["plain.txt", "shell.txt", "locked.txt"].map(read)).toEqual([undefined, "x\n", "x"])
})

test("a fork that replaces its source stops it, after the ask of a cancel", async () => {
  const { root, spawn } = await project(lab)
  const source = await spawn()
  await (await source.step()).text("Half").received()
  const forking = root.launch("subagent_fork", {
    sessionID: source.id,
    prompt: "Go on.",
    background: true,
    replace: true,
  })
  const ask = await root.ask()
  expect(ask.request.action).toBe("subagent_cancel")
  await ask.allow()
  const fork = await forking
  await (await fork.step()).text("More").received()
  expect(await source.record()).toMatchObject({ state: "idle", outcome: "interrupted" })

  expect((await command("fork", fork.id, "Again.", "--replace")).code).toBe(0)
  expect(await fork.record()).toMatchObject({ state: "idle", outcome: "interrupted" })
})

test("apply takes back the undo of a child's latest attempt, and not that of an earlier one", async () => {
  const { spawn, read } = await project(lab, { "f.txt": "first\n" })
  const child = await spawn()
  await write(child, "rejected.txt", "x\n")
  await edit(child, "f.txt", "first", "second")
  await rpc(lab, "undo", child)
  await rpc(lab, "send", child, { prompt: "Try again." })
  await edit(child, "f.txt", "first", "third")
  await rpc(lab, "undo", child)

  expect((await rpc(lab, "changes", child)).files).toMatchObject([{ path: "f.txt" }])
  await rpc(lab, "apply", child)
  expect(["f.txt", "rejected.txt"].map(read)).toEqual(["third\n", undefined])
})

test("an undo that is to keep a file which the child has not changed is refused", async () => {
  const { spawn, read } = await project(lab)
  const child = await spawn()
  await write(child, "src/notes.txt", "x\n")
  await expect(rpc(lab, "undo", child, { keep: ["notes.txt"] })).rejects.toThrow("src/notes.txt")
  expect(read("src/notes.txt")).toBe("x\n")
})

test("an undo needs no agreement for a file that a command changed and the child put right", async () => {
  const { spawn, read } = await project(lab, { "f.txt": three(1, 2, 3) })
  const [child, sibling] = [await spawn(), await spawn()]
  await shell(child, "sed -i s/1/one/ f.txt")
  await edit(sibling, "f.txt", "3", "three")
  await edit(child, "f.txt", "one", "1")
  await write(child, "g.txt", "x\n")
  expect((await rpc(lab, "undo", child)).files).toEqual(["g.txt"])
  expect(read("f.txt")).toBe(three(1, 2, "three"))
})

test("a folder that a command moves into the project is among its changes, and an old file that it stops ignoring is not", async () => {
  const place = await project(lab, {
    "src/f.txt": "old\n",
    "config/.gitignore": "local.env\n",
    "config/local.env": "mine\n",
  })
  const prepared = lab.sandbox.path("prepared/src")
  lab.sandbox.write(`${prepared}/f.txt`, "new\n")
  const child = await place.spawn()
  await lab.poll(
    "its file to be older than any rounding",
    () => Date.now() - fs.statSync(`${prepared}/f.txt`).ctimeMs > 2100,
  )
  await shell(child, `rm -r src && mv '${prepared}' src && sed -i d config/.gitignore`)
  expect((await rpc(lab, "changes", child)).files.map(({ path }) => path)).toEqual(["config/.gitignore", "src/f.txt"])
})

test("apply takes back a manager's undo, and leaves out the worker that had been undone before it", async () => {
  const { spawn, read } = await project(lab, {}, { config: nesting })
  const manager = await spawn({ agent: "manager" })
  const worker = await manager.spawn({ background: true })
  await write(worker, "rejected.txt", "x\n")
  await write(manager, "good.txt", "x\n")
  await rpc(lab, "undo", worker)
  await rpc(lab, "undo", manager)

  expect((await rpc(lab, "changes", manager)).files).toMatchObject([{ path: "good.txt" }])
  await rpc(lab, "apply", manager)
  expect(["good.txt", "rejected.txt"].map(read)).toEqual(["x\n", undefined])
  expect((await rpc(lab, "apply", worker)).files).toEqual(["rejected.txt"])
})

test("nor does a worker return whose manager was undone, tried again, and was undone again", async () => {
  const { spawn, read } = await project(lab, {}, { config: nesting })
  const manager = await spawn({ agent: "manager" })
  await write(await manager.spawn({ background: true }), "rejected.txt", "x\n")
  await rpc(lab, "undo", manager)
  await rpc(lab, "send", manager, { prompt: "Try again." })
  await write(manager, "good.txt", "x\n")
  await rpc(lab, "undo", manager)
  await rpc(lab, "apply", manager)
  expect(["good.txt", "rejected.txt"].map(read)).toEqual(["x\n", undefined])
})

test("git takes the command's diff, and a file that is too large is listed, and stops an undo until it is kept", async () => {
  const place = await project(lab, { "f.txt": "old\n", "big.log": `start\n${"x".repeat(5_000_001)}` })
  const child = await place.spawn()
  await edit(child, "f.txt", "old", "new")
  await edit(child, "big.log", "start", "begin")
  expect((await command("diff", child.id, "--stat")).stdout).toMatch(/big\.log.*too large/)
  await expect(rpc(lab, "undo", child)).rejects.toThrow("big.log")
  expect(place.read("f.txt")).toBe("new\n")
  await rpc(lab, "undo", child, { keep: ["big.log"] })
  expect(["f.txt", "big.log"].map((file) => place.read(file).slice(0, 4))).toEqual(["old\n", "begi"])

  place.write("child.patch", (await command("diff", child.id)).stdout)
  place.git("apply", "child.patch")
  expect(place.read("f.txt")).toBe("new\n")
})

test("an undo deletes no ignored file that a command has only moved into sight", async () => {
  const example = "host: localhost\nname: app\n"
  const ignored = { ".env": "KEY=1\n", "config/secrets.yml": `${example}key: 1\n` }
  const files = { ...ignored, ".gitignore": "/.env\n/config/secrets.yml\n/out\n", "config/app.yml": example }
  const { spawn, read } = await project(lab, files)
  const child = await spawn()
  await shell(child, "echo built > out")
  await shell(child, "mv config settings; mv .env env.bak; mv out built.txt; tar c .gitignore | tar x --xform s/.//")
  const { files: listed, partial } = await rpc(lab, "changes", child, { stat: true })
  const agreed = listed.map(({ path }) => path)
  expect([agreed, partial]).toEqual([["built.txt", "config/app.yml", "gitignore", "settings/app.yml"], true])

  await rpc(lab, "undo", child, { agreed })
  expect(["env.bak", "settings/secrets.yml"].map(read)).toEqual(Object.values(ignored))
})

test("an undo refuses while a call that is about to change its file waits for an ask", async () => {
  const options = { config: rules("ask", "external_directory"), root: { protocol: "responses" } }
  const { spawn, read } = await project(lab, { "f.txt": three(1, 2, 3) }, options)
  const [asking, done] = [await spawn(), await spawn()]
  const patch = (child, ...lines) =>
    child.call("patch", {
      patchText: ["*** Begin Patch", "*** Update File: f.txt", "@@", ...lines, "*** End Patch"].join("\n"),
    })
  await patch(done, "-3", "+done")
  const call = patch(asking, "-1", "+asking", `*** Add File: ${lab.sandbox.path("~/elsewhere/x.txt")}`, "+x")
  const ask = await asking.ask()

  await expect(rpc(lab, "undo", done)).rejects.toThrow(/permission.*was stopped/s)
  await ask.allow()
  await call
  await rpc(lab, "undo", done)
  expect(read("f.txt")).toBe(three("asking", 2, 3))
})

test("a file that a command moves aside and back, or renames and changes, is no such file", async () => {
  const files = {
    ".gitignore": "*.bak\n.env\n",
    ".env": "KEY=1\n",
    "notes.md": "mine\n",
    "a.js": "first\n",
    "run.sh": "true\n",
  }
  const child = await (await project(lab, files)).spawn()
  await shell(child, "mv notes.md notes.bak")
  await shell(child, "mv notes.bak notes.md; mv a.js b.js; echo two >> b.js; mv run.sh run; chmod +x run; mv .env env")
  const { files: listed } = await rpc(lab, "changes", child, { stat: true })
  expect(listed.map(({ path }) => path)).toEqual(["a.js", "b.js", "run", "run.sh"])
})

test("the totals of a child that is at work are up to date in its status and in its events", async () => {
  const { spawn } = await project(lab, { "f.txt": three(1, 2, 3) }, { config: rules("ask", "shell") })
  const child = await spawn()
  await write(child, "new.txt", "new\n")
  expect((await child.record()).changes).toEqual({ files: 1, added: 1, removed: 0 })
  await write(child, "f.txt", three("a", 2, "c"))
  shell(child, "true").catch(() => {})
  const { data } = await child.event(({ type, data }) => type === "rpc.subagent.state" && data.state === "needs_input")
  expect(data.changes).toEqual({ files: 2, added: 3, removed: 2 })
})
