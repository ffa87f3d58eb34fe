import { expect, test } from "vitest"
import { ownLab } from "#lab/vitest"
import { holding, launched, listOf } from "./run"

const where = ["--standalone"]

test.each([true, false])("a private server lives until the tree has ended (hold_parent %s)", async (hold) => {
  const lab = await ownLab({ serve: false, config: holding(hold) })
  const run = await launched(lab, [], { where })
  await run.prints("Launched.")
  run.hanging.text("The answer is 42.").end()
  expect((await run.answer("It is 42.")).news).toContain("The answer is 42.")
  expect(await run.result()).toMatchObject({ code: 0, stdout: "Launched.\nIt is 42.\n" })
})

test.each([
  { by: "--no-wait", hold: true },
  { by: "--no-wait", hold: false },
  { by: "SIGTERM", hold: false },
  { by: "SIGINT", hold: true },
])("a stop by $by (hold_parent $hold) is no crash, and the service resumes the child", async ({ by, hold }) => {
  const lab = await ownLab({ serve: false, config: holding(hold) })
  const signal = by.startsWith("SIG")
  const run = await launched(lab, signal ? [] : [by], { where })
  if (signal) await run.prints("Audit: running").then(() => run.process.kill(by))
  const { code, stderr } = await run.result()
  expect([code, listOf(stderr)]).toEqual([signal ? 130 : 0, expect.stringContaining(run.childID)])
  expect(stderr).not.toMatch(/Transport|connection/)

  await lab.serve()
  const child = lab.session(run.childID)
  expect(await child.record()).toMatchObject({ state: "claimed", ending: { reason: "cancelled", cause: "shutdown" } })
  const listed = await lab.run(["subagent", "list", "--server", lab.server.url])
  expect(listed.stdout).toContain(child.id)
  expect(listed.stdout).not.toContain("crash")

  const root = lab.session(run.rootID).respond()
  await lab.restart({ service: true })
  const resumed = await child.step()
  expect((await child.record()).ending).toBeUndefined()
  resumed.text("Resumed.").end()
  expect((await root.notice(child)).state).toBe("completed")
})
