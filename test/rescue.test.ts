import { expect, test } from "vitest"
import { play, rescue, stage } from "#demo/rescue"
import { built, stock } from "#lab/binary"
import { ownLab } from "#lab/vitest"

test("a parent is told of a hung child, reads its 40 findings and has a fork write them, and stock opens the store", async () => {
  const lab = await ownLab(stage)
  const outcome = await play(lab)

  expect(outcome.notice).toContain(`<subagent sessionID="${outcome.childID}" state="stalled"`)
  expect(outcome.calls.map((call) => [call.tool, call.error])).toEqual([
    ["session_status", false],
    ["session_messages", false],
    ["subagent_fork", false],
    ["subagent_cancel", false],
  ])
  expect(outcome).toMatchObject({ read: 40, written: 40, stillHung: false })
  const root = lab.session(outcome.rootID)
  expect(root.events("permission.asked").map((event) => event.data.action)).toEqual(["subagent_cancel"])

  await lab.server.stop()
  await lab.restart({ binary: stock() })
  const forkID = outcome.calls[2].metadata.sessionID
  expect((await root.children()).map((child) => child.id).sort()).toEqual([outcome.childID, forkID].sort())
  expect(JSON.stringify(await lab.session(forkID).messages())).toContain("I wrote 40 findings")
  expect((await root.call("read", { path: "audit.md" })).error).toBe(false)
})

test("findings that are only in a half-written tool input are rescued too", async () => {
  expect(await rescue(built(), { where: "tool input" })).toMatchObject({ read: 40, written: 40, stillHung: false })
})

test("on stock the same incident recovers nothing, and the child hangs on", async () => {
  expect(await rescue(stock(), { patience: 0 })).toMatchObject({ read: 0, written: 0, stillHung: true })
})
