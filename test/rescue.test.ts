import { rmSync } from "node:fs"
import { expect, test } from "vitest"
import { play, stage } from "#demo/rescue"
import { stock } from "#lab/binary"
import { PROTOCOLS } from "#lab/protocols"
import { ownLab } from "#lab/vitest"
import { DEMO, inLine, inOrder } from "./facts"
import { script } from "./command"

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

async function onEachProtocol(options, incident = {}) {
  const lab = await ownLab({ ...stage, ...options })
  const outcomes = {}
  for (const protocol of PROTOCOLS) {
    rmSync(lab.sandbox.path("audit.md"), { force: true })
    const { childID, notice, read, written, stillHung } = await play(lab, {
      ...incident,
      protocol,
      where: "tool input",
    })
    expect(lab.session(childID).requests()[0].protocol).toBe(protocol)
    outcomes[protocol] = { told: Boolean(notice), read, written, stillHung }
  }
  return outcomes
}

test("findings that are only in a half-written call are rescued on every protocol that sends them", async () => {
  const all = { told: true, read: 40, written: 40, stillHung: false }
  const gemini = { ...all, read: 0, written: 0 }
  expect(await onEachProtocol({})).toEqual({ anthropic: all, responses: all, chat: all, gemini })
})

test("on stock the same incident recovers nothing on any protocol, and the child hangs on", async () => {
  const none = { told: false, read: 0, written: 0, stillHung: true }
  const outcomes = await onEachProtocol({ binary: stock() }, { patience: 0 })
  expect(outcomes).toEqual({ anthropic: none, responses: none, chat: none, gemini: none })
})

test("the demo names the protocols when it is given another", async () => {
  expect(await script("demo", ["--protocol", "claude"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(inOrder('"claude"', inLine("anthropic", "default"))),
  })
})

test.each([
  [
    [],
    inOrder(
      "Anthropic",
      inLine(DEMO.untold, DEMO.hung, /\b0 of 40/),
      inLine(DEMO.noExtraRequests, "40 of 40"),
      inLine(DEMO.told, DEMO.stopped, "40 of 40"),
    ),
  ],
  [["--protocol", "gemini"], inLine(DEMO.told, DEMO.stopped, /\b0 of 40/, "\n", "Gemini")],
])("`npm run demo` with %j prints both counts", async (args, result) => {
  expect(await script("demo", args)).toMatchObject({ code: 0, stdout: expect.stringMatching(result) })
})
