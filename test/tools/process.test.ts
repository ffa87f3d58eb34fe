import { expect, test } from "vitest"
import { nesting, rules } from "#lab/config"
import { ownLab, sharedLab } from "#lab/vitest"
import { aLineWith, endedBy, endingOf, inLine, OWNER, REFUSAL, RESULT } from "../facts"
import { finished, hung } from "../sessions"
import { cursorOf, endlessShell, ok, records, refused, trusted } from "./support"

const lab = await sharedLab({ config: nesting })

test("after a crash the children are found again, with their timeline and their last states", async () => {
  const root = await lab.root(trusted)
  const reused = await finished(root)
  await ok(root.call("subagent_send", { sessionID: reused.id, prompt: "Again." }))
  ;(await reused.step()).fail(401, { message: "No key" })
  await root.notice(reused)
  const orphan = await hung(root)
  const before = records(await ok(root.call("session_timeline")))
  const cursor = cursorOf(await ok(root.call("session_timeline", { limit: 1 })))
  await lab.restart()

  expect(records(await ok(root.call("session_status")))).toMatchObject([
    { sessionID: orphan.id, state: "claimed" },
    { sessionID: reused.id, state: "idle", outcome: "failed", error: expect.stringContaining("No key") },
  ])
  const after = records(await ok(root.call("session_timeline")))
  const ended = before.filter((item) => item.status !== "running")
  expect(ended).toHaveLength(5)
  expect(after).toEqual(expect.arrayContaining(ended))
  expect(after.find((item) => item.sessionID === orphan.id)).toMatchObject({
    status: "failed",
    errorSummary: expect.stringMatching(OWNER.ended),
  })
  expect(await refused(root.call("session_timeline", { cursor }))).toMatch(REFUSAL.expired)
  expect(await endingOf(root.call("subagent_wait"))).toBe("claimed")
  expect(endedBy(await ok(root.call("subagent_remove", { sessionID: orphan.id })))).toEqual(aLineWith(orphan.id))
})

test("what was cancelled stays stopped when the service starts again", async () => {
  const root = await lab.root(trusted)
  const manager = await root.spawn({ agent: "manager", background: true })
  await hung(manager)
  await endlessShell(lab, manager, { background: true })
  await ok(root.call("subagent_cancel", { sessionID: manager.id }))
  const witness = await hung(root)
  const since = lab.model.requests.mark()
  await lab.restart({ service: true })
  await witness.finish()
  await root.notice(witness)
  const resumed = lab.model.requests.since(since).filter((request) => request.parentID)
  expect(resumed.map((request) => request.sessionID)).toEqual([witness.id])
  expect([await manager.inbox(), await root.notices(manager)]).toEqual([[], []])
})

test("a headless run rejects the ask, and goes ahead where the documented rule allows the call", async () => {
  const lab = await ownLab({ serve: false, config: rules("allow", "subagent_cancel") })
  lab.model.respond("hold")
  const run = lab.run(["run", "--standalone", "Delegate."])
  const next = () => lab.model.take((request) => !request.parentID)
  const input = { agent: "general", description: "Task", prompt: "Work.", background: true }
  ;(await next()).call("subagent", input).end()
  const { sessionID } = (await lab.model.take((request) => request.parentID)).request
  ;(await next()).call("subagent_remove", { sessionID }).end()
  const rejected = (await next()).call("subagent_cancel", { sessionID }).end()
  expect(rejected.request.news).toMatch(inLine(RESULT.rejectedByUser, "subagent_remove", REFUSAL.unchanged))
  expect(endedBy((await next()).text("Over.").end().request.news)).toEqual(aLineWith(sessionID))
  expect(await run).toMatchObject({ code: 0, stdout: expect.stringContaining("Over.") })
})
