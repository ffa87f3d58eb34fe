import { spawn } from "node:child_process"
import { once } from "node:events"
import { readdirSync } from "node:fs"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { expect, onTestFinished, test } from "vitest"
import { project } from "#build/binary"
import { built } from "#lab/binary"
import { rules } from "#lab/config"
import { modelOn } from "#lab/protocols"
import { sql } from "#lab/store"
import { sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"

// The lab plays the user: its home, project and providers are theirs.
const lab = await sharedLab({ serve: false, config: rules("allow", "*") })

const LINES = Array.from({ length: 45 }, (_, index) => `LINE ${String(index + 1).padStart(4, "0")}: A number.`)

function check(...args) {
  const env = lab.sandbox.env(lab.launch())
  const command = [join(project, "scripts/run.js"), "check-provider", "--binary", built(), ...args]
  const child = spawn(process.execPath, command, { cwd: lab.sandbox.project, env })
  onTestFinished(() => void child.kill())
  const said = { stdout: "" }
  child.stdout.on("data", (piece) => (said.stdout += piece))
  const ended = Promise.all([once(child, "close"), text(child.stderr)])
  return { child, said, result: ended.then(([[code], stderr]) => ({ code, stderr, ...said })) }
}

async function writes() {
  const step = await lab.model.take()
  return { step, file: startFile(step.reasoning("A long file."), "numbers.txt").lines(LINES) }
}

const answers = async () => (await lab.model.take()).text("done").end()

function expectNothingLeft() {
  const counts = ["session_v2", "session_message", "project", "job"].map(
    (table) => `(select count(*) from ${table}) as ${table}`,
  )
  expect(sql(lab, `select ${counts.join()}`)).toEqual([{ session_v2: 0, session_message: 0, project: 0, job: 0 }])
  expect(readdirSync(lab.sandbox.project)).toEqual([])
  expect(readdirSync(join(lab.sandbox.directory, "tmp")).filter((name) => name.startsWith("opencode-lab"))).toEqual([])
}

test.each(["anthropic", "responses"])(
  "on %s it warns, cuts a write, counts the rest and leaves nothing",
  async (protocol) => {
    const since = lab.model.requests.mark()
    const { said, result } = check(modelOn(protocol))
    const { step } = await writes()
    expect(said.stdout).toMatch(/^This check spends tokens on /)
    expect(step.request.tools.filter((tool) => /^(read|shell|subagent|webfetch|execute)/.test(tool))).toEqual([])
    expect((await answers()).request.text).toContain("LINE 0045")
    expect(await result).toMatchObject({
      code: 0,
      stderr: "",
      stdout: expect.stringMatching(/Rescued 45 of the 45 lines.*\nThe provider accepted a fork/),
    })
    expect(lab.model.requests.since(since).map((request) => request.protocol)).toEqual([protocol, protocol])
    expectNothingLeft()
  },
)

test("a gateway that holds the content back gets the setting to try, and a fork that fails is reported", async () => {
  const { result } = check(modelOn("gateway"), "--seconds", "5")
  await lab.model.rejected()
  await writes()
  ;(await lab.model.take()).fail(400, { message: "No such history" })
  expect(await result).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(
      /Rescued 0 lines.*held[^]*"lab-gateway".*"claude-sonnet-4-6".*subagentToolStreaming.*\n.*No such history/,
    ),
  })
})

test("on Gemini it says that a cut call leaves nothing", async () => {
  const { result } = check(modelOn("gemini"), "--seconds", "5")
  await writes()
  await answers()
  expect(await result).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/Rescued 0 lines.*\n.*nothing to rescue/),
  })
})

test("a call that arrives whole is not run, though the user's rules allow it", async () => {
  const { result } = check(modelOn("gemini"))
  const { step, file } = await writes()
  file.finish().end()
  const { request } = await answers()
  expect(request.sessionID).not.toBe(step.request.sessionID)
  expect(request.text).not.toMatch(/(Created|Wrote) file/i)
  expect(await result).toMatchObject({ code: 2, stdout: expect.stringMatching(/Nothing was cut[^]*accepted a fork/) })
  expectNothingLeft()
})

test("a provider's error is shown as text, for a provider that a project sets up", async () => {
  const theirs = lab.launch().config.providers["lab-openai"]
  lab.sandbox.write("~/work/opencode.json", JSON.stringify({ providers: { theirs } }))
  const { result } = check("theirs/gpt-5.2", "--config", lab.sandbox.path("~/work/opencode.json"))
  ;(await lab.model.take()).fail(401, { message: "Bad\x1b[2J key" })
  expect(await result).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^theirs\/gpt-5.2 failed: .*Bad \[2J key/),
  })
  expectNothingLeft()
})

test("an unknown model is named, with where to find the known ones", async () => {
  expect(await check("nobody/nothing").result).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^nobody\/nothing cannot be used: [^]*`models`/),
  })
})

test("Ctrl-C ends the request and leaves nothing behind", async () => {
  const { child, result } = check(modelOn("chat"))
  const step = await lab.model.take()
  child.kill("SIGINT")
  expect(await result).toMatchObject({ code: 130, stderr: "" })
  await step.closed
  expectNothingLeft()
})

test.each([
  [[], "Name a model as provider/model"],
  [["a/b", "--seconds", "soon"], "--seconds takes a number"],
  [["a/b", "--config", "absent.json"], "absent.json does not exist"],
])("%j is refused before anything is spent", async (args, message) => {
  expect(await check(...args).result).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining(message) })
})
