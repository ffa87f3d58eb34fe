import { describe, expect, test } from "vitest"
import { nesting } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { supervision } from "../limits/support"
import { begin, launched, listOf, TASK } from "./run"

const hanging = `export default {
  id: "test.hanging",
  async setup(ctx) {
    await ctx.tool.transform((tools) =>
      tools.add({ name: "fetch_issue", description: "Hangs", options: { codemode: false }, input: { type: "object" }, execute: () => new Promise(() => {}) }),
    )
  },
}`
const lab = await sharedLab({
  config: [
    nesting,
    supervision({ limits: { running: 1 }, alerts: { unanswered: "1 second", slow: "3 seconds" } }),
    { permissions: [{ action: "shell", resource: "touch *", effect: "ask" }] },
  ],
  files: { "~/.config/opencode/plugins/hanging.js": hanging },
})

const say = (step) => step.text("Done.").end()

/** A root that does nothing clever from now on. */
async function passive(flags, task) {
  const run = await launched(lab, flags, { task })
  lab.model.respond(say, run.rootID)
  return run
}

describe.each([
  { name: "run", flags: [], failure: 0 },
  { name: "run --wait", flags: ["--wait"], failure: 3 },
])("$name, with one running slot,", ({ flags, failure }) => {
  test.each([true, false])(
    "ends though nobody answers a grandchild's question (background: %s)",
    async (background) => {
      const run = await begin(lab, flags)
      lab.model.respond(say, run.rootID)
      run.step.call("subagent", { ...TASK, agent: "manager", background }).end()
      const middle = await lab.model.take((request) => request.parentID === run.rootID)
      lab.model.respond(say, middle.request.sessionID)
      middle.call("subagent", { ...TASK, background }).end()
      const first = await lab.model.take((request) => request.parentID === middle.request.sessionID)
      const leaf = lab.session(first.request.sessionID)
      expect((await leaf.call("ask_parent", { question: "Drop the column?" }, first)).text).toMatch(/nobody/i)
      await leaf.finish("I kept it.")
      const { code, stderr } = await run.result()
      expect([code, listOf(stderr)]).toEqual([0, expect.stringMatching(`${leaf.id}.*question`)])
      expect(stderr).toMatch(/parent.*Drop the column\?/)
      expect(lab.session(middle.request.sessionID).requests().at(-1).text).toContain("I kept it.")
    },
  )

  test("fails a child whose usage limit lasts over ten minutes, and names the time", async () => {
    const run = await passive(flags)
    run.hanging.fail(429, { retryAfterMs: 11 * 60_000, message: "Slow down" })
    const { code, stderr } = await run.result()
    const { resumesAt } = await lab.session(run.childID).record()
    expect([code, listOf(stderr)]).toEqual([failure, expect.stringMatching(`✗ ${run.childID}.*${resumesAt}`)])
  })

  test("lists a failed check with its output", async () => {
    const run = await passive(flags, { check: "ls missing.md" })
    lab.model.respond(say, run.childID)
    say(run.hanging)
    const { code, stderr } = await run.result()
    expect([code, listOf(stderr)]).toEqual([failure, expect.stringMatching(`✗ ${run.childID}.*No such file`)])
  })

  test("lists a result whose check it refused, and never ticks it off", async () => {
    const run = await passive(flags, { check: "touch ran" })
    say(run.hanging)
    const { code, stderr } = await run.result()
    expect([code, listOf(stderr)]).toEqual([0, expect.stringMatching(`${run.childID}.*unchecked.*touch ran`)])
    expect([stderr.includes(`✓ ${run.childID}`), lab.sandbox.read("ran")]).toEqual([false, undefined])
  })

  test("ends a call that hangs", async () => {
    const run = await passive(flags)
    run.hanging.call("fetch_issue").end()
    const { code, stderr } = await run.result()
    expect([code, listOf(stderr)]).toEqual([failure, expect.stringMatching(`■ ${run.childID}.*hung`)])
  })
})

test("--wait exits with 3 when a task reaches its timeout", async () => {
  const run = await passive(["--wait"], { timeout: 1000 })
  const { code, stderr } = await run.result()
  expect([code, listOf(stderr)]).toEqual([3, expect.stringMatching(/■ .*time limit/)])
})

test("a run that continues a session does not wait for a usage limit from before", async () => {
  const root = await lab.root()
  const child = await root.spawn()
  ;(await child.step()).fail(429, { retryAfterMs: 3_600_000, message: "Slow down" })
  await child.result
  await root.idle()
  const { code, stderr } = await lab.run(["run", "--server", lab.server.url, "--session", root.id, "--wait", "Go on."])
  expect([code, listOf(stderr)]).toEqual([3, expect.stringContaining(`✗ ${child.id}`)])
})
