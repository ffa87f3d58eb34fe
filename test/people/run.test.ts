import { describe, expect, test } from "vitest"
import { stock } from "#lab/binary"
import { nesting } from "#lab/config"
import { ownLab, sharedLab } from "#lab/vitest"
import { gate } from "../notices/tree"
import { finished, hung } from "../sessions"
import { begin, holding, launched, listOf, TASK } from "./run"

const brief = { agents: { brief: { mode: "subagent", description: "Takes two steps", steps: 2 } } }
const colour = { questions: [{ question: "Which colour?", header: "Colour", options: [] }] }
const open = (hold) => sharedLab({ config: [nesting, brief, holding(hold)], files: { ".env": "SECRET=1" } })
const labs = new Map([
  [true, await open(true)],
  [false, await open(false)],
])

describe.each([true, false])("with hold_parent %s", (hold) => {
  const lab = labs.get(hold)

  test("a plain run ends when the root has read its child's result, and ticks off only that", async () => {
    const run = await launched(lab)
    await run.prints("Launched.")
    run.hanging.text("Nothing found.").end()
    expect((await run.answer("All clear.")).news).toContain("Nothing found.")
    const { code, stdout, stderr } = await run.result()
    expect([code, stdout, listOf(stderr)]).toEqual([0, "Launched.\nAll clear.\n", ""])
    expect(stderr).toContain(`● ${run.childID}`)
    expect(stderr.match(/✓.*/g)).toEqual([expect.stringContaining(run.childID)])
  })

  test("--no-wait ends with the root's turn, and lists the child that goes on", async () => {
    const run = await launched(lab, ["--no-wait"])
    const { code, stdout, stderr } = await run.result()
    expect([code, stdout]).toEqual([0, "Launched.\n"])
    expect(listOf(stderr)).toMatch(new RegExp(`● ${run.childID}.*subagent list ${run.rootID}`, "s"))

    const again = await begin(lab, ["--no-wait", "--session", run.rootID])
    again.step.text("Still at it.").end()
    expect(await again.result()).toMatchObject({ code: 0, stdout: "Still at it.\n" })
    expect(run.hanging.open).toBe(true)
  })

  test("a plain run lists a child that failed, and has the root's exit code and stock's kinds of JSON", async () => {
    const run = await launched(lab, ["--format", "json"])
    run.hanging.fail(401)
    await run.answer("It failed.")
    const { code, stdout, stderr } = await run.result()
    expect([code, listOf(stderr)]).toEqual([0, expect.stringContaining(`✗ ${run.childID}`)])
    const lines = stdout.trim().split("\n").map(JSON.parse)
    expect(lines.filter(({ type }) => type === "text").map(({ part }) => part.text)).toEqual([
      "Launched.",
      "It failed.",
    ])
    expect(lines.map(({ type }) => type)).not.toContain("subagent")
  })

  test("a run exits 1 when the root fails on reading a result", async () => {
    const run = await launched(lab, hold ? [] : ["--wait"])
    await run.prints("Launched.")
    run.hanging.text("Done.").end()
    ;(await run.turn()).fail(401, { message: "Bad key" })
    expect(await run.result()).toMatchObject({ code: 1, stderr: expect.stringContaining("Bad key") })
  })

  test("a plain run does not wait for a child's background shell", async () => {
    const run = await launched(lab)
    const child = lab.session(run.childID)
    await child.call("shell", { command: gate(lab).command, background: true }, run.hanging)
    ;(await child.step()).text("The server is up.").end()
    await run.answer("It is up.")
    const { code, stderr } = await run.result()
    expect([code, listOf(stderr)]).toEqual([0, expect.stringContaining(`○ ${child.id}`)])
    await lab.http.rpc("subagent", "cancel", { sessionIDs: [child.id] })
  })

  test("the root reads what a foreground child answers after its background shell has ended", async () => {
    const run = await begin(lab, ["--wait"])
    const shell = gate(lab)
    run.step.call("subagent", { ...TASK, background: false }).end()
    const step = await lab.model.take((request) => request.parentID === run.rootID)
    const child = lab.session(step.request.sessionID)
    await child.call("shell", { command: shell.command, background: true }, step)
    await child.finish("I started the job.")
    ;(await run.turn()).text("Started.").end()
    await run.prints("Started.")
    shell.release()
    await child.finish("The job found 3 faults.")
    expect((await run.turn()).text("Three.").end().request.news).toContain("The job found 3 faults.")
    expect(await run.result()).toMatchObject({ code: 0, stdout: "Started.\nThree.\n" })
  })

  test("--session answers the asks and questions that its subagents already have open", async () => {
    const root = (await lab.root()).hold()
    await root.prompt("Delegate.")
    const [reading, asking] = [await hung(root), await hung(root, { agent: "manager" })]
    ;(await root.step()).text("Launched.").end()
    reading.hanging.call("read", { path: ".env" }).end()
    asking.hanging.call("question", colour).end()
    await Promise.all([reading.ask(), asking.question()])
    const run = await begin(lab, [...(hold ? [] : ["--wait"]), "--session", root.id])
    root.respond()
    run.step.text("Going on.").end()
    for (const child of [reading, asking]) expect((await child.finish()).request.news).toContain("non-interactive run")
    const { code, stderr } = await run.result()
    expect([code, listOf(stderr)]).toEqual([0, expect.stringMatching(`${reading.id}.*\\.env.*\n.*${asking.id}`)])
  })

  test.each(["SIGINT", "SIGTERM"])("%s lists the children that had not succeeded", async (signal) => {
    const run = await launched(lab)
    run.hanging.fail(401)
    ;(await run.turn()).call("subagent", { ...TASK, description: "Again" }).end()
    await run.answer("Once more.")
    await run.prints("Again: running")
    run.process.kill(signal)
    const { code, stderr } = await run.result()
    expect(code).toBe(130)
    expect(listOf(stderr).match(/^[✗●] \S+/gm)).toEqual([`✗ ${run.childID}`, expect.stringContaining("●")])
  })
})

const lab = labs.get(false)

test("the root reads what a foreground child answers after its own background child has ended", async () => {
  const run = await begin(lab, ["--wait"])
  run.step.call("subagent", { ...TASK, agent: "manager", background: false }).end()
  const step = await lab.model.take((request) => request.parentID === run.rootID)
  const manager = lab.session(step.request.sessionID)
  step.call("subagent", TASK).end()
  const worker = await lab.model.take((request) => request.parentID === manager.id)
  await manager.finish("I delegated it.")
  ;(await run.turn()).text("Delegated.").end()
  await run.prints("Delegated.")
  worker.text("Three faults.").end()
  await manager.finish("The audit found 3 faults.")
  expect((await run.turn()).text("Three.").end().request.news).toContain("The audit found 3 faults.")
  expect(await run.result()).toMatchObject({ code: 0, stdout: "Delegated.\nThree.\n" })
})

test.each([
  { flags: ["--wait"], listed: /^! .*rejected.*read.*\.env/m },
  { flags: ["--auto"], listed: /^$/ },
])("with $flags a child's ask is answered, and listed if it was rejected", async ({ flags, listed }) => {
  const run = await launched(lab, flags)
  const child = lab.session(run.childID)
  await child.call("read", { path: ".env" }, run.hanging)
  await child.finish()
  await run.answer("Over.")
  const { code, stderr } = await run.result()
  expect([code, listOf(stderr)]).toEqual([0, expect.stringMatching(listed)])
})

test("--wait exits 3 when a child ends at its agent's step limit", async () => {
  const run = await launched(lab, ["--wait"], { task: { agent: "brief" } })
  const child = lab.session(run.childID)
  await child.call("glob", { pattern: "*.md" }, run.hanging)
  await child.finish("I did one of five.")
  await run.answer("Over.")
  const { code, stderr } = await run.result()
  expect([code, listOf(stderr)]).toEqual([3, expect.stringMatching(`■ ${child.id}.*steps`)])
  expect(stderr).not.toContain("✓")
})

test("--wait exits 3 after a child's failure, and a later run of that session does not", async () => {
  const run = await launched(lab, ["--wait", "--format", "json"])
  run.hanging.fail(401)
  await run.answer("It failed.")
  const { code, stdout, stderr } = await run.result()
  expect([code, listOf(stderr)]).toEqual([3, expect.stringContaining(`✗ ${run.childID}`)])
  const lines = stdout.trim().split("\n").map(JSON.parse)
  const states = lines.filter((line) => line.type === "subagent").map((line) => line.subagent)
  expect(states).toMatchObject([{ state: "running" }, { sessionID: run.childID, outcome: "failed" }])

  const again = await begin(lab, ["--wait", "--session", run.rootID])
  again.step.text("Fine.").end()
  const later = await again.result()
  expect([later.code, later.stdout, listOf(later.stderr)]).toEqual([0, "Fine.\n", ""])
})

test("--wait exits 0 when a fork took over, and still lists the source", async () => {
  const run = await launched(lab, ["--wait"])
  run.hanging.fail(401)
  const copy = await lab.session(run.rootID).launch("subagent_fork", { sessionID: run.childID, prompt: "Again." })
  await copy.finish("Done.")
  await run.answer("Mended.")
  const { code, stdout, stderr } = await run.result()
  expect([code, stdout]).toEqual([0, "Launched.\nMended.\n"])
  expect(listOf(stderr)).toMatch(new RegExp(`✗ ${run.childID}.*fork`))
})

test("a run in a subagent's session does not wait for its siblings", async () => {
  const root = await lab.root()
  const [child, sibling] = [await finished(root), await hung(root)]
  const result = lab.run(["run", "--server", lab.server.url, "--session", child.id, "More."])
  await child.finish("Here is more.")
  const { code, stdout, stderr } = await result
  expect([code, stdout, listOf(stderr), sibling.hanging.open]).toEqual([0, "Here is more.\n", "", true])
})

test("--wait with --no-wait is refused before anything is asked of a model", async () => {
  const { code, stdout, stderr } = await lab.run(["run", "--server", lab.server.url, "--wait", "--no-wait", "Both."])
  expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(/only one of --wait and --no-wait/)])
  expect(lab.model.requests.all.filter((request) => request.text.includes("Both."))).toEqual([])
})

test("on a stock server a plain run ends with the root's turn, and --wait says what is missing", async () => {
  const own = await ownLab({ binary: stock() })
  const ours = { binary: lab.launch().binary }
  const run = (...flags) => own.run(["run", "--server", own.server.url, ...flags, "Hello."], ours)
  expect(await run()).toMatchObject({ code: 0, stdout: expect.stringMatching(/\w/) })
  expect(await run("--wait")).toMatchObject({ code: 1, stderr: expect.stringContaining("stock opencode") })
})

test("a plain run warns of a wrong setting", async () => {
  const config = { experimental: { subagent_supervision: { alerts: { slow: 10 } } } }
  const own = await ownLab({ config, serve: false })
  const result = await own.run(["run", "--standalone", "Hello."])
  expect(result).toMatchObject({ code: 0, stderr: expect.stringMatching(/Warning: .*alerts\.slow/) })
})
