import { describe, expect, test } from "vitest"
import { stock } from "#lab/binary"
import { importChild } from "#lab/import"
import { modelOn } from "#lab/protocols"
import { Terminal } from "#lab/terminal"
import { ownLab, sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { project, shell, write } from "../changes/support"
import { finished, hung } from "../sessions"

const lab = await sharedLab()
const at = (args) => ["subagent", ...args, "--server", lab.server.url]
const subagent = (...args) => lab.run(at(args))
const items = Array.from({ length: 40 }, (_, index) => `- "Finding" ${index + 1}: naïve \\ path`)
const HOSTILE = "a\x1b]0;title\x07\x1b[2J\x9b31m\rb"

const drafted = (on, child, text) =>
  on.poll("the draft", async () =>
    JSON.stringify(await on.http.rpc("subagent", "recover", { sessionID: child.id })).includes(text),
  )

test("after a SIGKILL, with no server, recover writes the half-written file on each protocol that streams it", async () => {
  const own = await ownLab()
  const children = []
  for (const protocol of ["chat", "anthropic", "responses"]) {
    const child = await hung(await own.root({ protocol }))
    startFile(child.hanging, "chosen-by-the-child.md").lines(items)
    children.push(child)
  }
  const reader = await own.serve()
  for (const child of children)
    await own.poll("the checkpoint", async () =>
      JSON.stringify(await reader.http.rpc("subagent", "recover", { sessionID: child.id })).includes(" 40: "),
    )
  await own.server.kill()
  const requests = own.model.requests.all.length

  for (const [index, child] of children.entries()) {
    // A private server is slow to start, so only the last has to do without another.
    const server = child === children.at(-1) ? await reader.kill().then(() => []) : ["--server", reader.url]
    const result = await own.run(["subagent", "recover", child.id.slice(-8), "--out", `audit-${index}.md`, ...server])
    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining(`Wrote audit-${index}.md`) })
    expect(own.sandbox.read(`audit-${index}.md`)).toBe(`${items.join("\n")}\n`)
  }
  expect((await own.run(["subagent", "list"])).stdout.match(/cut off by a crash.*\n.* fork .*--replace/g)).toHaveLength(
    3,
  )
  expect(await own.run(["subagent", "watch"])).toMatchObject({ code: 1, stderr: expect.stringContaining("--server") })
  expect(own.sandbox.read("chosen-by-the-child.md")).toBeUndefined()
  expect(own.model.requests.all).toHaveLength(requests)
  await own.poll("no server to be left", () => own.sandbox.processes().length === 0)

  const sent = own.run(["subagent", "send", children[0].id, "Go", "on.", "--standalone"])
  const step = await children[0].step()
  expect(step.request.text).toMatch(/ 40: .*Go on\./s)
  step.text("Finished.").end()
  expect(await sent).toMatchObject({ code: 0, stderr: expect.stringMatching(/✓ .*: done/) })
}, 240_000)

describe("reading", () => {
  test("list shows the unfinished trees, and gives their records as JSON", async () => {
    const done = await finished(await lab.root())
    const root = await lab.root()
    const child = await hung(root, { description: "Audit the handlers" })
    const [table, json] = await Promise.all([subagent("list"), subagent("list", "--all", "--format", "json")])
    expect(table.stdout).toMatch(new RegExp(`● ${child.id}  Audit the handlers  general  running.* ago$`, "m"))
    expect(table.stdout).not.toContain(done.id)
    expect(JSON.parse(json.stdout).flatMap((tree) => tree.sessions.map((each) => each.sessionID))).toEqual([
      child.id,
      done.id,
    ])
  })

  test("recover never overwrites, and names the other parts", async () => {
    const child = await hung(await lab.root())
    startFile(child.hanging.text("Writing it."), "a.md").lines(["one"])
    await drafted(lab, child, "one")
    lab.sandbox.write("mine.md", "mine")
    const [refused, printed, text, none] = await Promise.all([
      subagent("recover", child.id, "--out", "mine.md"),
      subagent("recover", child.id),
      subagent("recover", child.id, "--part", "1"),
      subagent("recover", child.id, "--part", "0"),
    ])
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("Give --out another name") })
    expect(lab.sandbox.read("mine.md")).toBe("mine")
    expect(printed).toMatchObject({ stdout: "one\n", stderr: expect.stringContaining('* 2  the file "a.md", 4 bytes') })
    expect(text.stdout).toBe("Writing it.")
    expect(none).toMatchObject({ code: 1, stderr: expect.stringContaining("part 0") })
  })

  test("no verb passes a child's control characters on", async () => {
    const child = await (await lab.root()).spawn({ background: true, description: HOSTILE })
    await child.rename(HOSTILE)
    await child.call("read", { path: HOSTILE })
    await (await child.step()).text(HOSTILE).received()
    const verbs = [["list"], ["show"], ["timeline"], ["recover"], ["show", "--format", "json"]]
    const results = await Promise.all(verbs.map((args) => subagent(...args, child.id)))
    for (const { code, stdout, stderr } of results) {
      expect(code).toBe(0)
      expect(stdout + stderr).not.toMatch(/(?!\n)\p{Cc}/u)
    }
    expect(results[1].stdout).toContain("  a\\u001b]0;title\\u0007")
    expect(results[2].stdout).toMatch(/read .* failed/)
    expect(JSON.parse(results[4].stdout).at(-1).text).toBe(HOSTILE)
    await subagent("recover", child.id, "--out", "exact.txt")
    expect(lab.sandbox.read("exact.txt")).toBe(HOSTILE)
  })

  test("show prints all of a long transcript in order, and is quiet under a closed pipe", async () => {
    const texts = Array.from({ length: 100 }, (_, index) => `Message ${index}.\n${"A line.\n".repeat(300)}`)
    const child = await importChild(await lab.root(), texts)
    const { stdout } = await subagent("show", child.id)
    expect(stdout.match(/Message \d+\./g)).toEqual(texts.map((text) => text.split("\n")[0]))
    const found = await subagent("show", child.id, "--search", "message 42.")
    expect(found.stdout.match(/Message \d+\./g)).toEqual(["Message 42."])
    const piped = lab.sandbox.spawn(at(["show", child.id]), lab.launch())
    piped.child.stdout.destroy()
    expect([await piped.exited, piped.output.stderr]).toEqual([0, ""])
  })

  test("watch prints a line for each change when it is piped", async () => {
    const child = await hung(await lab.root())
    const { output, child: process, exited } = lab.sandbox.spawn(at(["watch"]), lab.launch())
    await lab.poll("the first line", () => output.stdout.includes(`● ${child.id}`))
    child.hanging.text("Done.").end()
    await lab.poll("the change", () => output.stdout.includes(`✓ ${child.id}`))
    const later = await hung(await lab.root())
    await lab.poll("a new tree", () => output.stdout.includes(`● ${later.id}`))
    process.kill("SIGINT")
    await exited
    expect(output.stderr).toBe("")
  })
})

describe("changing", () => {
  test("send, fork and cancel act as the user", async () => {
    const root = await lab.root()
    const child = await hung(root)
    expect((await subagent("send", child.id, "Be brief.", "--interrupt")).stdout).toContain("was interrupted")
    expect((await child.step()).request.news).toContain("Be brief.")
    const copy = lab.session(JSON.parse((await subagent("fork", child.id, "Go.", "--format", "json")).stdout).sessionID)
    await copy.finish("Done.")
    expect((await root.notice(copy)).text).toContain("The user forked")
    expect(await subagent("cancel", child.id, copy.id)).toMatchObject({ code: 0, stdout: `Stopped ${child.id}\n` })
    expect((await child.record()).ending).toEqual({ reason: "cancelled", by: "user" })
  })

  test("a message that begins with a dash is sent, and not taken for flags", async () => {
    const child = await finished(await lab.root())
    for (const text of ["- fix the tests\n- then stop", "--force is not allowed"]) {
      expect((await subagent("send", child.id, text)).stdout).toContain("Sent")
      await child.finish()
      expect((await child.messages()).findLast(({ type }) => type === "user").text).toBe(text)
    }
  })

  test("send and fork take another model, and fork copies only what came before a message", async () => {
    const root = await lab.root()
    const child = await finished(root, "The first answer.")
    await subagent("send", child.id, "A second task.", "--model", modelOn("responses"))
    expect((await child.finish("The second answer.")).request.protocol).toBe("responses")
    const second = (await child.messages()).find((message) => message.text?.includes("A second task."))
    const flags = ["--before", second.id, "--model", modelOn("gemini"), "--format", "json"]
    const copy = lab.session(JSON.parse((await subagent("fork", child.id, "Go.", ...flags)).stdout).sessionID)
    const { request } = await copy.finish()
    expect(request).toMatchObject({ protocol: "gemini", text: expect.stringContaining("The first answer.") })
    expect(request.text).not.toContain("second")
  })

  test("remove needs --yes without a terminal, and refuses in an agent's shell", async () => {
    const root = await lab.root()
    const child = await finished(root)
    expect(await subagent("remove", child.id)).toMatchObject({ code: 1, stderr: expect.stringContaining("--yes") })
    const agent = await root.call("shell", { command: `'${lab.launch().binary}' subagent remove ${child.id} --yes` })
    expect(agent.text).toContain("Use the subagent_remove tool")
    expect((await subagent("remove", child.id, "--yes")).stdout).toBe(`Deleted ${child.id}\n`)
    expect(await root.children()).toEqual([])
  })
})

test("in a terminal, watch is live and in colour, and remove asks", async () => {
  const root = await lab.root()
  const child = await hung(root)
  const watch = new Terminal(lab, at(["watch", root.id]))
  await watch.shows(/● .* running/)
  expect(watch.locate("●").colour).not.toBe(watch.locate("Ctrl+C").colour)
  child.hanging.text("Done.").end()
  await watch.shows(/✓ .* done/)
  watch.type("\x03")
  await watch.hides("Ctrl+C")
  await watch.exited

  for (const [reply, code, left] of [
    ["\r", 1, 1],
    ["y\r", 0, 0],
  ]) {
    const remove = new Terminal(lab, at(["remove", child.id]))
    await remove.shows("Delete 1 subagent for good?")
    remove.type(reply)
    expect(await remove.exited).toBe(code)
    expect(await root.children()).toHaveLength(left)
  }
})

test("remove asks again when a worktree has gained changes while it waited for the answer", async () => {
  const place = await project(lab, { "f.txt": "x\n" })
  const child = await place.spawn({ worktree: true })
  await shell(child, "true")
  const remove = new Terminal(lab, at(["remove", child.id]))
  await remove.shows("for good?")
  await write(child, "late.txt", "Work.\n")
  await child.finish()
  await place.root.notice(child)
  remove.type("y\r")
  await remove.shows(/worktree[^]*for good\?/)
  remove.type("\r")
  expect(await remove.exited).toBe(1)
  expect(await place.root.children()).toHaveLength(1)
})

test("each mistake gets a message with the next step", async () => {
  const root = await lab.root()
  await finished(root)
  const old = await lab.serve({ binary: stock() })
  const onStock = await lab.run(["subagent", "list", "--server", old.url])
  await old.kill()
  const results = await Promise.all([
    subagent("show", "nothing"),
    subagent("show", "ses_"),
    subagent("cancel", root.id),
    lab.run(["subagent", "list", "--server", old.url]),
  ])
  const said = [/subagent list --all/, /ID.*\n {2}ses_/, /root/, /--server/, /stock/]
  expect([...results, onStock]).toEqual(
    said.map((pattern) => ({ code: 1, stdout: "", stderr: expect.stringMatching(pattern) })),
  )
})

test("list warns of a wrong setting, also with no subagent", async () => {
  const config = { experimental: { subagent_supervision: { limits: { cost: "ten" } } } }
  const own = await ownLab({ config, serve: false })
  expect((await own.run(["subagent", "list"])).stderr).toMatch(/^Warning: .*limits\.cost/)
})

test("it is in the help and the completions", async () => {
  const [help, verbs, completions] = await Promise.all(
    [["--help"], ["subagent", "list", "--help"], ["--completions", "bash"]].map((args) => lab.run(args)),
  )
  expect(help.stdout).toMatch(/^ +session .*\n +subagent /m)
  expect((await lab.run(["run", "--help"])).stdout).toMatch(/^ +--wait /m)
  expect(verbs.stdout).toMatch(/--all.*--standalone.*--server/s)
  expect(completions.stdout).toMatch(/subagent_recover.*--out/s)
})
