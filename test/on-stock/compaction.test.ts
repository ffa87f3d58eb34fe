import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { inOrder } from "../facts"
import { busy } from "../limits/support"
import { hung } from "../sessions"
import { ok, records } from "../tools/support"
import { bare, supervised } from "./support"

// Stock gives a plugin no message from before a compaction.

const lab = await sharedLab(bare)

async function compacting(child, step) {
  await lab.http.post(`/session/${child.id}/compact`)
  busy(step)
  return child.step()
}

test("a result has the answers from before each compaction of its run", async () => {
  const root = await supervised(lab)
  const child = await hung(root)
  await child.prompt("And the second part.")
  child.hanging.text("The first part.").end()
  const after = await compacting(child, await compacting(child, await child.step()))
  after.text("The second part.").end()
  const { text } = await root.notice(child)
  expect(child.events("session.compaction.ended")).toHaveLength(2)
  expect(text).toMatch(inOrder("The first part.", "The second part."))
  expect(text.split("The first part.")).toHaveLength(2)
})

test("the timeline still knows how an earlier run ended, and a search says what it could not reach", async () => {
  const root = await supervised(lab)
  const child = await hung(root)
  child.hanging.text("Port 8443.").end()
  await root.notice(child)
  await child.prompt("Once more.")
  const after = await compacting(child, await child.step())
  const runs = async () =>
    records(await ok(root.call("session_timeline", { sessionID: child.id })))
      .filter(({ kind }) => kind === "subagent_run")
      .map(({ status }) => status)
  expect(await runs()).toEqual(["succeeded", "running"])
  after.text("Done.").end()
  await root.notice(child, { nth: 2 })
  expect(await runs()).toEqual(["succeeded", "succeeded"])
  expect(await ok(root.call("session_messages", { sessionID: child.id, query: "no such words" }))).toContain(
    "compaction",
  )
})

test("a child that has been forked since its compaction is not rescued as well", async () => {
  const root = await supervised(lab, { stall_timeout: "3 seconds" })
  const child = await hung(root)
  const file = startFile(await compacting(child, child.hanging), "report.md")
  const alive = setInterval(() => file.lines(["Another"]), 200)
  const copy = await root
    .launch("subagent_fork", { sessionID: child.id, prompt: "Finish it.", background: true })
    .finally(() => clearInterval(alive))
  await copy.finish()
  child.respond((step) => step.text("Done twice.").end())
  expect((await root.notice(child)).state).toBe("stalled")
})
