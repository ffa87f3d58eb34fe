import { expect, test } from "vitest"
import { rules } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { edit, project, rpc, shell, three, write } from "./support"

const lab = await sharedLab()

test("a child cannot replace what a sibling wrote since it read the file, until it has read that", async () => {
  const { spawn, read } = await project(lab, { "notes.md": "first\n" })
  const [a, b] = [await spawn(), await spawn()]
  await a.call("read", { path: "notes.md" })
  await write(b, "notes.md", "by b\n")

  const refused = await write(a, "notes.md", "by a\n")
  expect(refused).toMatchObject({ error: true, text: expect.stringContaining(b.id) })
  expect(read("notes.md")).toBe("by b\n")

  await a.call("read", { path: "notes.md" })
  expect((await write(a, "notes.md", "by b\nby a\n")).error).toBe(false)
  expect((await write(a, "notes.md", "by a again\n")).error).toBe(false)
})

test("an edit that still applies is no clash, and does not count as having seen the rest", async () => {
  const place = await project(lab, { "f.txt": three(1, 2, 3) }, { git: false })
  const child = await place.spawn()
  await child.call("read", { path: "f.txt" })
  place.write("f.txt", three(1, 2, "a person's"))

  expect((await edit(child, "f.txt", "1", "one")).error).toBe(false)
  expect((await write(child, "f.txt", three("one", 2, 3))).error).toBe(true)
  expect(place.read("f.txt")).toBe(three("one", 2, "a person's"))
})

test("a hung original that wakes cannot replace its fork's report", async () => {
  const { root, spawn, read } = await project(lab)
  const original = await spawn()
  const hanging = await original.step()
  await hanging.toolInput("write", '{"path":"report.md","content":"stale').received()
  const fork = await root.launch("subagent_fork", { sessionID: original.id, prompt: "Finish.", background: true })
  await write(fork, "report.md", "finished\n")
  await fork.finish()

  hanging.moreInput('"}').end()
  expect((await original.event("session.tool.failed")).data.error.message).toContain(fork.id)
  expect(read("report.md")).toBe("finished\n")
})

test("a child may replace a file from before its time, and one that its own command made", async () => {
  const { spawn } = await project(lab, { "old.txt": "old\n" })
  const child = await spawn()
  expect((await write(child, "old.txt", "new\n")).error).toBe(false)
  await shell(child, "cp old.txt 'a copy.txt' && echo more >> old.txt")
  expect((await write(child, "a copy.txt", "mine\n")).error).toBe(false)
  expect((await write(child, "old.txt", "mine\n")).error).toBe(false)
})

test("a patch cannot add or delete over unseen work, and what it does is undone", async () => {
  const place = await project(lab, { "old.txt": "one\n" }, { root: { protocol: "responses" } })
  const child = await place.spawn()
  const patch = (...lines) =>
    child.call("patch", { patchText: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") })
  await patch("*** Update File: old.txt", "*** Move to: new.txt", "@@", "-one", "+two")
  place.write("mine.txt", "a person's\n")

  expect((await patch("*** Add File: mine.txt", "+stale")).error).toBe(true)
  expect((await patch("*** Delete File: mine.txt")).error).toBe(true)
  await rpc(lab, "undo", child)
  expect(["old.txt", "new.txt", "mine.txt"].map(place.read)).toEqual(["one\n", undefined, "a person's\n"])
})

test("what a person saves while a child's ask is open is neither overwritten nor taken for the child's", async () => {
  const place = await project(lab, { "f.txt": three(1, 2, 3) }, { config: rules("ask", "edit") })
  const child = await place.spawn()
  const late = write(child, "f.txt", three("one", 2, 3))
  const ask = await child.ask()
  place.write("f.txt", three(1, 2, "saved"))
  await ask.allow()
  expect((await late).error).toBe(true)

  const corrected = edit(child, "f.txt", "1", "one")
  const second = await child.ask()
  place.write("f.txt", three(1, 2, "saved again"))
  await second.reject("Not that way.")
  expect((await corrected).text).toContain("Not that way.")
  expect((await rpc(lab, "changes", child)).files).toEqual([])

  const allowed = edit(child, "f.txt", "1", "one")
  const third = await child.ask()
  place.write("f.txt", three(1, "saved last", "saved again"))
  await third.allow()
  expect((await allowed).error).toBe(false)
  expect(place.read("f.txt")).toBe(three("one", "saved last", "saved again"))
  expect((await rpc(lab, "changes", child)).files).toMatchObject([{ added: 1, removed: 1 }])
  expect(child.events("permission.asked")).toHaveLength(3)

  void edit(child, "f.txt", "one", "two")
  await (await child.ask()).reject()
  expect((await child.reaches("idle")).ending).toMatchObject({ cause: "rejected" })
})

test("two children can ask for one file at once, and the one that is allowed last is refused", async () => {
  const { spawn } = await project(lab, {}, { config: rules("ask", "edit", "external_directory", "shell") })
  const [a, b] = [await spawn(), await spawn()]
  const calls = [write(a, "f.txt", "by a"), write(b, "f.txt", "by b")]
  const asks = [await a.ask(), await b.ask()]
  await asks[1].allow()
  expect((await calls[1]).error).toBe(false)
  await asks[0].allow()
  expect(await calls[0]).toMatchObject({ error: true, text: expect.stringContaining(b.id) })

  // Outside the project, each of the two asks comes once.
  const outside = write(b, lab.sandbox.path("outside/report.md"), "by b")
  for (const action of ["external_directory", "edit"]) {
    const ask = await b.ask()
    // An "always" makes opencode judge each open ask again, which must not answer this one.
    if (action !== "edit") {
      const other = shell(a, "true")
      const { request } = await a.ask()
      await lab.http.post(`/session/${a.id}/permission/${request.id}/reply`, { decision: "always" })
      await other
    }
    expect((await b.ask()).request).toMatchObject({ id: ask.request.id, action })
    await ask.allow()
  }
  expect((await outside).error).toBe(false)
})

test("a root in plan mode changes no file through a child, unless its own rules allow that file", async () => {
  const config = { agents: { plan: { permissions: [{ action: "edit", resource: "docs/*", effect: "allow" }] } } }
  const { spawn, read } = await project(lab, {}, { config, root: { agent: "plan" } })
  const child = await spawn()
  expect(await write(child, "code.ts", "x")).toMatchObject({ error: true, text: expect.stringContaining("plan") })
  expect((await write(child, "docs/plan.md", "x")).error).toBe(false)
  expect(["code.ts", "docs/plan.md"].map(read)).toEqual([undefined, "x"])
})

test("a child that was launched before its root went into plan mode works on", async () => {
  const { root, spawn } = await project(lab)
  const early = await spawn()
  await lab.http.post(`/session/${root.id}/agent`, { agent: "plan" })
  const late = await spawn()
  expect((await write(early, "early.ts", "x")).error).toBe(false)
  expect((await write(late, "late.ts", "x")).error).toBe(true)

  const asked = early.call("ask_parent", { question: "Which name?" })
  await root.notice(early, { state: "question" })
  await root.call("subagent_send", { sessionID: early.id, prompt: "Any." })
  await asked
  await rpc(lab, "send", early, { prompt: "Hurry." })
  expect((await write(early, "named.ts", "x")).error).toBe(false)
  const copy = lab.session((await rpc(lab, "fork", early, { prompt: "Go on." })).sessionID)
  expect((await write(copy, "copied.ts", "x")).error).toBe(false)
  await root.call("subagent_send", { sessionID: early.id, prompt: "Now another task." })
  expect((await write(early, "another.ts", "x")).error).toBe(true)
})

test("nor by a command, if the plan agent may run none", async () => {
  const config = { agents: { plan: { permissions: [{ action: "shell", resource: "touch *", effect: "deny" }] } } }
  const { spawn, read } = await project(lab, {}, { config, root: { agent: "plan" } })
  const child = await spawn()
  expect([(await shell(child, "touch made.txt")).error, read("made.txt")]).toEqual([true, undefined])
  expect((await shell(child, "uname")).error).toBe(false)
})

test("a root that is in plan mode by default changes no file through a child either", async () => {
  const { spawn } = await project(lab, {}, { config: { default_agent: "plan" }, root: { agent: undefined } })
  expect((await write(await spawn(), "code.ts", "x")).error).toBe(true)
})

test.each(["worktree", "before"])("a fork with `%s` cannot replace what its history lacks", async (kind) => {
  const { root, spawn } = await project(lab, { "notes.md": "first\n" })
  const [source, sibling] = [await spawn(), await spawn()]
  await source.call("read", { path: "notes.md" })
  await write(sibling, "notes.md", "by the sibling\n")
  if (kind === "before") await source.call("read", { path: "notes.md" })
  const before = (await source.messages()).findLast(({ type }) => type === "assistant").id
  const input = kind === "before" ? { before } : { worktree: true }
  const fork = await root.launch("subagent_fork", { sessionID: source.id, prompt: "Go.", background: true, ...input })

  expect((await write(fork, "notes.md", "stale\n")).error).toBe(true)
  await fork.call("read", { path: "notes.md" })
  expect((await write(fork, "notes.md", "by the sibling\nand the fork\n")).error).toBe(false)
})

test("a read does not count for a write that the model made in the same step", async () => {
  // On this protocol a call runs as soon as it is whole.
  const place = await project(lab, {}, { root: { protocol: "anthropic" } })
  const child = await place.spawn()
  const step = await child.step()
  place.write("notes.md", "a person's\n")
  step.call("read", { path: "notes.md" })
  await child.event("session.tool.success")

  step.call("write", { path: "notes.md", content: "unseen\n" }).end()
  await child.event("session.step.ended")
  expect(place.read("notes.md")).toBe("a person's\n")
  expect((await write(child, "notes.md", "a person's\nand more\n")).error).toBe(false)
})

test.each([
  ["only reads it", "wc -l f.txt"],
  ["changes it and goes on", "echo more >> f.txt"],
])("a person's save is not taken for the work of a command that %s", async (_, first) => {
  const place = await project(lab, { "f.txt": "old\n" })
  const child = await place.spawn()
  const command = shell(child, `${first}; touch started; until [ -e saved ]; do sleep 0.05; done`)
  await lab.poll("the command to start", () => place.read("started") !== undefined)
  for (const file of ["f.txt", "saved"]) place.write(file, "by a person\n")
  await command
  expect([(await write(child, "f.txt", "mine\n")).error, place.read("f.txt")]).toEqual([true, "by a person\n"])
})

test("nor is one that they make before they allow a command", async () => {
  const place = await project(lab, { "f.txt": "old\n" }, { config: rules("ask", "shell") })
  const child = await place.spawn()
  const command = shell(child, "echo more >> f.txt")
  const ask = await child.ask()
  place.write("f.txt", "by a person\n")
  await ask.allow()
  await command
  expect([(await write(child, "f.txt", "mine\n")).error, place.read("f.txt")]).toEqual([true, "by a person\nmore\n"])
})

test("a command that moves an unseen file does not show it to the child", async () => {
  const place = await project(lab)
  const child = await place.spawn()
  await shell(child, "true")
  place.write("theirs.md", "by a person\n")
  await shell(child, "mv theirs.md mine.md")
  expect([(await write(child, "mine.md", "mine\n")).error, place.read("mine.md")]).toEqual([true, "by a person\n"])
})

test("a child cannot fill a file that someone has emptied since it read it", async () => {
  const place = await project(lab, { "todo.md": "one\n" })
  const child = await place.spawn()
  await child.call("read", { path: "todo.md" })
  place.write("todo.md", "")
  expect([(await write(child, "todo.md", "one\ntwo\n")).error, place.read("todo.md")]).toEqual([true, ""])
  await child.call("read", { path: "todo.md" })
  expect((await write(child, "todo.md", "two\n")).error).toBe(false)

  await shell(child, "touch new.md")
  expect((await write(child, "new.md", "mine\n")).error).toBe(false)
})
