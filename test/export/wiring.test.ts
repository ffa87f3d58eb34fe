import { describe, expect, test } from "vitest"
import { stock } from "#lab/binary"
import { stallAfter } from "#lab/config"
import { sql } from "#lab/store"
import { ownLab, sharedLab } from "#lab/vitest"
import { scratch } from "../command"
import { ok, trusted } from "../tools/support"
import { buildExported } from "./compiled"

const binary = await buildExported(scratch())

describe("the exported series on the compiled modules of 2.2.5, with the flag on", async () => {
  const lab = await sharedLab({
    binary,
    env: { OPENCODE_FLAGS: "todo, subagent_supervision" },
    config: stallAfter("2 seconds"),
  })

  test("a foreground child's result returns, and its record says how it ended", async () => {
    const root = await lab.root()
    const child = await root.spawn()
    await child.finish("All done.")
    expect(await ok(child.result)).toContain("All done.")
    expect(await child.reaches("idle")).toMatchObject({ outcome: "succeeded" })
    expect(await child.record()).toMatchObject({ state: "idle", ending: { reason: "completed" } })
  })

  test("a child that hangs is reported, read with its half-written call, forked and cancelled", async () => {
    const root = await lab.root(trusted)
    const child = await root.spawn({ background: true })
    const step = (await child.step()).text("Forty findings").toolInput("write", '{"path":"a.md","content":"half a rep')
    await root.notice(child, { state: "stalled" })

    const transcript = await ok(root.call("session_messages", { sessionID: child.id }))
    expect(transcript).toMatch(/Forty findings[^]*half a rep/)

    const copy = await root.launch("subagent_fork", { sessionID: child.id, prompt: "Finish it." })
    const { request } = await copy.finish("Finished.")
    expect(JSON.stringify(request.messages)).toContain("half a rep")
    expect(await ok(copy.result)).toContain("Finished.")

    await ok(root.call("subagent_cancel", { sessionID: child.id }))
    expect(await child.record()).toMatchObject({ state: "idle", ending: { reason: "cancelled", by: "agent" } })
    await lab.until("the end of the hung request", () => !step.open)
  })

  test("a run that no tool call started is reported too", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    await child.finish("First.")
    await root.notice(child)
    await child.prompt("Once more.")
    await child.finish("Second.")
    expect((await root.notice(child, { nth: 2 })).text).toContain("Second.")
    expect(lab.sandbox.log()).not.toMatch(/session observer failed|Service not found/)
  })
})

test("with the flag off, a parent sees what it sees on the official binary, and nothing of ours runs", async () => {
  const play = async (options) => {
    const lab = await ownLab(options)
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    await child.call("read", { path: "missing.txt" })
    await child.finish("All done.")
    const notice = await root.notice(child)
    await root.idle()
    const seen = {
      tools: root.requests()[0].tools,
      launched: (await child.result).text,
      notice: notice.text,
      rpc: await root.snapshot().then(Boolean, () => false),
      events: child.events().filter((event) => event.type.startsWith("rpc.")),
      stored: sql(lab, "select key from kv where key like '%/ledger'"),
    }
    return JSON.parse(JSON.stringify(seen).replaceAll(child.id, "child"))
  }
  const official = await play({ binary: stock() })
  expect(official).toMatchObject({ rpc: false, events: [], stored: [] })
  expect(JSON.stringify(official.tools)).toContain("subagent")
  expect(await play({ binary, env: { OPENCODE_FLAGS: "all" } })).toEqual(official)
})
