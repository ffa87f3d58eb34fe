import { expect, test } from "vitest"
import { stallAfter } from "#lab/config"
import { sql } from "#lab/store"
import { ownLab, sharedLab } from "#lab/vitest"
import { advisedCall } from "../facts"
import { problemsOf, rootWith } from "../sessions"

const lab = await sharedLab()

test("a bad time-out is reported by its key, and the rest of the config applies", async () => {
  const bad = ["soon", 300, true, "0 seconds", "-5 seconds"]
  for (const [index, value] of bad.entries()) {
    const root = await rootWith(lab, `bad-${index}`, {
      experimental: { subagent_stall_timeout: value, subagent_depth: 2 },
    })
    const child = await root.spawn({ background: true })
    await child.finish()
    expect((await root.notice(child)).state).toBe("completed")
    expect(await problemsOf(lab, root)).toEqual([
      { key: "experimental.subagent_stall_timeout", refuses: false, message: expect.stringContaining('"5 minutes"') },
    ])
    const config = await lab.http.get(
      `/config?location[directory]=${encodeURIComponent(`${lab.sandbox.project}/bad-${index}`)}`,
    )
    expect(JSON.stringify(config)).toContain('"subagent_depth":2')
  }
})

test("each project has its own time-out, and false turns stalls off", async () => {
  const root = await rootWith(lab, "quick", stallAfter("200 millis"))
  const patient = await rootWith(lab, "quick/off", stallAfter(false))
  const unwatched = await patient.spawn({ background: true })
  await unwatched.step()
  await root.notice(await root.spawn({ background: true }), { state: "stalled" })
  expect(unwatched.states()).toEqual(["running"])
})

test("without the supervision tools a stall is still reported, and no notice names them", async () => {
  const root = await rootWith(lab, "plain", { ...stallAfter("200 millis"), plugins: ["-opencode.tool.supervise"] })
  const child = await root.spawn({ background: true })
  const stalled = await root.notice(child, { state: "stalled" })
  ;(await child.step()).fail(401)
  const failed = await root.notice(child, { state: "error" })
  expect(advisedCall(failed.text)).toMatchObject({ tool: "subagent", fresh: false })
  expect(stalled.text + failed.text).not.toMatch(/session_messages|subagent_/)
})

test("`run --standalone` outlasts a foreground child that stalls and recovers, and prints the real answer", async () => {
  const lab = await ownLab({ serve: false, config: stallAfter("300 millis") })
  const run = lab.run(["run", "--standalone", "Delegate."])
  const turn = () => lab.model.take((request) => !request.parentID)
  ;(await turn()).call("subagent", { agent: "general", description: "Think", prompt: "Think." }).end()
  const freed = turn()
  const thinking = await lab.model.take((request) => Boolean(request.parentID))

  // The model ignores the advice to wait, and ends its turn.
  ;(await freed).text("It seems stuck.").end()
  const woken = turn()
  await lab.poll(
    "the turn to be stored",
    () =>
      sql(lab, "select 1 from session_message where data like '%It seems stuck.%' and data like '%\"finish\"%'").length,
  )
  thinking.text("The answer is 42.").end()
  expect((await woken).request.news).toContain("The answer is 42.")
  ;(await woken).text("It is 42.").end()
  expect(await run).toMatchObject({ code: 0, stdout: expect.stringContaining("It is 42.") })
})
