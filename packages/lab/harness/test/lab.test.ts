import { existsSync } from "node:fs"
import { expect, test } from "vitest"
import { nesting, rules } from "#lab/config"
import { sharedLab } from "#lab/vitest"

const lab = await sharedLab({
  config: [nesting, rules("ask", "edit")],
  files: {
    "note.txt": "from the project",
    ".opencode/plugins/mark.js": `import { writeFileSync } from "node:fs"
      export default { id: "mark", setup: () => writeFileSync(process.env.HOME + "/mark", "loaded") }`,
  },
})

test("a call gives the tool's result as the model sees it, and flags an error", async () => {
  const root = await lab.root()
  const read = await root.call("read", { path: "note.txt" })
  expect(read).toMatchObject({ error: false, text: expect.stringContaining("from the project") })
  expect(read.request.news).toBe(read.text)
  expect(await root.call("read", { path: "absent.txt" })).toMatchObject({ error: true })
  expect(lab.sandbox.read("~/mark")).toBe("loaded")
})

test("a background child's step is held, and its notice wakes a root that just answers", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true, prompt: "Count the sheep." })
  const step = await child.step()
  expect(step.request.news).toContain("Count the sheep.")
  await step.reasoning("Hm.").text("Twelve").received()
  expect(await root.notices()).toEqual([])
  step.text(" sheep.").end()
  expect(await root.notice(child)).toMatchObject({ state: "completed", text: expect.stringContaining("Twelve sheep.") })
  await root.idle()
  expect(root.requests().at(-1).news).toContain("Twelve sheep.")
})

test("calls get their own results while notices keep waking the root", async () => {
  const root = await lab.root()
  for (const round of [1, 2, 3, 4]) {
    const child = await root.spawn({ background: true })
    child.respond((step) => step.text("Done.").end())
    expect((await root.call("shell", { command: `echo round ${round}` })).text).toContain(`round ${round}`)
  }
  await root.notice(undefined, { nth: 4 })
  expect(await root.children()).toHaveLength(4)
})

test("a foreground child can have a child of its own", async () => {
  const root = await lab.root()
  const child = await root.spawn({ agent: "manager" })
  const grandchild = await child.spawn()
  await grandchild.finish("From below.")
  expect((await grandchild.result).text).toContain("From below.")
  await child.finish("From the middle.")
  expect((await child.result).text).toContain("From the middle.")
})

test("an HTTP error and a cut stream are both retried", async () => {
  const root = await lab.root()
  const child = await root.spawn()
  ;(await child.step()).fail(429, { retryAfterMs: 7 })
  await (await child.step()).text("First half").cut()
  const last = await child.finish("second half")
  expect(last.request.text).toContain("First half")
  expect(child.events("session.retry.scheduled")).toHaveLength(2)
})

test("an ask can be allowed, or rejected so that the run ends", async () => {
  const root = await lab.root()
  const allowed = root.call("write", { path: "a.txt", content: "a" })
  await (await root.ask()).allow()
  expect(await allowed).toMatchObject({ error: false })
  const rejected = root.call("write", { path: "b.txt", content: "b" })
  await (await root.ask()).reject()
  expect(await rejected).toMatchObject({ error: true, request: undefined })
  expect([lab.sandbox.read("a.txt"), lab.sandbox.read("b.txt")]).toEqual(["a", undefined])
})

test("a question can be answered", async () => {
  const root = await lab.root()
  const options = ["Red", "Blue"].map((label) => ({ label, description: label }))
  const result = root.call("question", { questions: [{ question: "Which one?", header: "Colour", options }] })
  await (await root.question()).answer("Blue")
  expect((await result).text).toContain("Blue")
})

test("title and compaction requests are answered without a script", async () => {
  const root = await lab.root({ title: undefined })
  await root.call("read", { path: "note.txt" })
  await root.event("session.renamed")
  await root.compact()
  expect((await root.call("read", { path: "note.txt" })).request.text).toContain("Carry on with the scripted task.")
})

test("a wait that times out says what it wanted, and shows the log", async () => {
  await expect(lab.events.until((event) => event.type === "never", { timeout: 1 })).rejects.toThrow(
    /waiting for .*never[^]*End of the server's log/,
  )
})

// It stops the lab, so it comes last.
test("a command runs in the sandbox, and stopping leaves no process or file", async () => {
  const run = lab.run(["run", "--standalone", "Say hello"])
  ;(await lab.model.take((request) => request.text.includes("Say hello"))).text("Hello from the script.").end()
  expect(await run).toMatchObject({ code: 0, stdout: expect.stringContaining("Hello from the script.") })
  await (await lab.root()).call("shell", { command: "sleep 600", background: true })
  if (process.platform === "linux") await lab.poll("the shell", () => lab.sandbox.processes().length > 1)
  await lab.stop()
  await expect.poll(() => lab.sandbox.processes()).toEqual([])
  expect(existsSync(lab.sandbox.directory)).toBe(false)
})
