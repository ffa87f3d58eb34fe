import { expect, test } from "vitest"
import { ownLab, sharedLab } from "#lab/vitest"

const lab = await sharedLab()
const TASK = { agent: "general", description: "Audit", prompt: "Audit it.", background: true }

/** Starts `opencode run`, whose root launches a background child and ends its turn. */
async function start(...flags) {
  const since = lab.events.mark()
  const first = lab.model.take((request) => !request.parentID && request.news.includes("Begin."))
  const process = lab.sandbox.spawn(["run", "--server", lab.server.url, ...flags, "Begin."], lab.launch())
  const step = await first
  const root = lab.session(step.request.sessionID).hold()
  step.call("subagent", TASK).end()
  const linked = await lab.events.until((event) => event.type === "rpc.subagent.linked", { since })
  await root.finish("Launched.")
  const result = lab.waits.for("run to exit", () => process.exited).then((code) => ({ code, ...process.output }))
  return { root, child: lab.session(linked.data.childSessionID), result, process: process.child }
}

test("a plain run says that it leaves a child behind", async () => {
  const { root, result } = await start()
  const { code, stdout, stderr } = await result
  expect([code, stdout]).toEqual([0, "Launched.\n"])
  expect(stderr).toMatch(new RegExp(`leaves 1 subagent unfinished.*--wait.*subagent list ${root.id}`, "s"))
})

test("--wait prints the answer to a child's result, and answers that child's asks meanwhile", async () => {
  const { root, child, result } = await start("--wait")
  lab.sandbox.write(".env", "SECRET=1")
  expect((await child.call("read", { path: ".env" })).text).toContain("non-interactive run")
  await child.finish("Nothing found.")
  await root.finish("All clear.")
  const { code, stdout, stderr } = await result
  expect([code, stdout]).toEqual([0, "Launched.\nAll clear.\n"])
  expect(stderr).toMatch(new RegExp(`● ${child.id}  Audit: running.*✓ ${child.id}  Audit: done`, "s"))
})

test("--wait exits 3 after a child's failure, and a later run of that session does not", async () => {
  const { root, child, result } = await start("--wait", "--format", "json")
  ;(await child.step()).fail(401)
  await root.finish("It failed.")
  const { code, stdout, stderr } = await result
  expect([code, stderr]).toEqual([3, expect.stringContaining(`no fork took over:\n✗ ${child.id}`)])
  const lines = stdout.trim().split("\n").map(JSON.parse)
  const states = lines.filter((line) => line.type === "subagent").map((line) => line.subagent)
  expect(states).toMatchObject([{ state: "running" }, { sessionID: child.id, outcome: "failed" }])

  const again = lab.run(["run", "--server", lab.server.url, "--wait", "--session", root.id, "More."])
  await root.finish("Fine.")
  expect(await again).toMatchObject({ code: 0, stdout: "Fine.\n" })
})

test("--wait exits 0 when a fork took over", async () => {
  const { root, child, result } = await start("--wait")
  ;(await child.step()).fail(401)
  const copy = await root.launch("subagent_fork", { sessionID: child.id, prompt: "Again." })
  await copy.finish("Done.")
  await root.finish("Mended.")
  expect(await result).toMatchObject({ code: 0, stdout: "Launched.\nMended.\n" })
})

test("--wait exits 1 when the root fails in a later run", async () => {
  const { root, child, result } = await start("--wait")
  await child.finish()
  ;(await root.step()).fail(401, { message: "Bad key" })
  expect(await result).toMatchObject({ code: 1, stderr: expect.stringContaining("Bad key") })
})

test("Ctrl+C ends the wait, and says what goes on", async () => {
  const { result, process } = await start("--wait")
  process.kill("SIGINT")
  expect(await result).toMatchObject({ code: 130, stderr: expect.stringContaining("go on in the server") })
})

test("a plain run warns of a wrong setting", async () => {
  const config = { experimental: { subagent_supervision: { alerts: { slow: 10 } } } }
  const own = await ownLab({ config, serve: false })
  const result = await own.run(["run", "--standalone", "Hello."])
  expect(result).toMatchObject({ code: 0, stderr: expect.stringMatching(/Warning: .*alerts\.slow/) })
})
