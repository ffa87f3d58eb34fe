import { describe, expect, test } from "vitest"
import { nesting } from "#lab/config"
import { importChild } from "#lab/import"
import { sql } from "#lab/store"
import { sharedLab } from "#lab/vitest"
import { ADVICE, inLine, number, READING } from "../facts"
import { finished, hung } from "../sessions"
import { cursorOf, endlessShell, ok, pages, range, records, rule, statusOf, trusted } from "./support"

const lab = await sharedLab({ config: nesting })

describe("session_status", () => {
  test("a session without children is told how to get one", async () => {
    const root = await lab.root()
    expect(await ok(root.call("session_status"))).toMatch(inLine(READING.noSubagents, ADVICE.subagent))
  })

  test("a child's files are known without its history, and are read from that if it ran without us", async () => {
    const root = await lab.root()
    const child = await root.spawn()
    await child.call("write", { path: "./kept.md", content: "One" })
    await child.call("edit", { path: "absent.md", oldString: "One", newString: "Two" })
    await child.finish()
    await child.result
    const other = await root.spawn()
    await other.call("write", { path: "other.md", content: "One" })
    await other.finish()
    await other.result
    await root.rested()
    sql(lab, `delete from session_message where session_id = '${child.id}'`)
    sql(lab, `delete from kv where instr(key, '${other.id}')`)
    expect([(await statusOf(root, child)).files, (await statusOf(root, other)).files]).toEqual([
      ["kept.md"],
      ["other.md"],
    ])
  })

  test("a child that fails after a message has joined its run stays failed, also when it is compacted", async () => {
    const root = await lab.root()
    const child = await hung(root)
    await root.call("subagent_send", { sessionID: child.id, prompt: "Also this." })
    child.hanging.call("read", { path: "absent.md" }).end()
    ;(await child.step()).fail(401, { message: "No key" })
    await root.notice(child)
    await root.rested()
    expect(await statusOf(root, child)).toMatchObject({ outcome: "failed", unresolved: true })
    expect(child.events("session.execution.started")).toHaveLength(1)
    await child.compact()
    await root.rested()
    expect(await statusOf(root, child)).toMatchObject({ outcome: "failed", unresolved: true })

    await child.prompt("Once more.")
    await child.call("read", { path: "absent.md" })
    ;(await child.step()).fail(401, { message: "No key" })
    await child.reaches("idle")
    await root.rested()
    await lab.http.rpc("subagent", "dismiss", { sessionIDs: [child.id] })
    await child.compact()
    await root.rested()
    const { outcome, unresolved } = await statusOf(root, child)
    expect([outcome, unresolved]).toEqual(["failed", undefined])
  })

  test("a finished child's record has the fields that apply, and no others", async () => {
    const root = await lab.root()
    const child = await finished(root, "Done.", { description: "Count the files" })
    expect(await statusOf(root, child)).toEqual({
      sessionID: child.id,
      parentID: root.id,
      rootSessionID: root.id,
      agent: "general",
      description: "Count the files",
      model: "lab/m",
      state: "idle",
      outcome: "succeeded",
      ending: { reason: "completed" },
      lastActivity: expect.stringMatching(/^\d{4}-.*Z$/),
      pendingInbox: 0,
      tokens: { input: 100, output: 10, reasoning: 0, cache: { read: 0, write: 0 } },
      cost: 0,
      inbox: [],
    })
  })

  test("without an ID it finds every descendant, unfinished first, also after a compaction", async () => {
    const root = await lab.root()
    const manager = await root.spawn({ agent: "manager", background: true })
    const grandchild = await hung(manager)
    const done = await finished(root)
    await root.compact()

    const call = await root.call("session_status")
    expect(call.request.messages.filter((message) => message.role === "tool")).toHaveLength(1)
    expect(records(call.text).map((record) => [record.sessionID, record.parentID, record.state])).toEqual([
      [manager.id, root.id, "running"],
      [grandchild.id, manager.id, "running"],
      [done.id, root.id, "idle"],
    ])
    expect(records(await ok(manager.call("session_status")))).toMatchObject([
      { sessionID: grandchild.id, rootSessionID: root.id },
    ])
  })

  test("140 children come once each, though one is added and one deleted between the pages", async () => {
    const root = await lab.root()
    const children = await Promise.all(range(140).map(() => importChild(root, ["Task", "Answer"])))
    const first = await ok(root.call("session_status"))
    const gone = children.find((child) => !first.includes(child.id))
    await gone.remove()
    await importChild(root, ["Late task", "Answer"])
    const second = await ok(root.call("session_status", { cursor: cursorOf(first) }))

    expect(cursorOf(second)).toBeUndefined()
    const listed = [first, second].flatMap(records).map((record) => record.sessionID)
    expect(listed.toSorted()).toEqual(children.flatMap((child) => (child === gone ? [] : child.id)).toSorted())
  })

  test("a 401 leaves the child idle and failed, with the cause, until its next run", async () => {
    const root = await lab.root()
    const child = await hung(root)
    child.hanging.fail(401, { message: "The key was revoked" })
    await root.notice(child)
    expect(await statusOf(root, child)).toMatchObject({
      state: "idle",
      outcome: "failed",
      error: expect.stringContaining("The key was revoked"),
      hint: expect.stringContaining("subagent_send"),
    })

    await ok(root.call("subagent_send", { sessionID: child.id, prompt: "Try again." }))
    const running = await statusOf(root, child)
    expect([running.state, running.outcome, running.error]).toEqual(["running", undefined, undefined])
    await child.finish()
    const done = await statusOf(root, child)
    expect([done.state, done.outcome, done.error]).toEqual(["idle", "succeeded", undefined])
  })

  test("a child in a shell that never ends is running, with the tool and its age", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    await endlessShell(lab, child)
    expect(await statusOf(root, child)).toMatchObject({
      state: "running",
      quietMs: expect.any(Number),
      tool: { name: "shell", runningMs: expect.any(Number) },
    })
  })

  test("a retry shows its attempt and cause", async () => {
    const root = await lab.root()
    const child = await hung(root)
    child.hanging.fail(429, { message: "Slow down", retryAfterMs: 600_000 })
    await child.event("session.retry.scheduled")
    expect(await statusOf(root, child)).toMatchObject({
      state: "retrying",
      retry: { attempt: 2, error: expect.stringContaining("Slow down"), inMs: expect.any(Number) },
    })
  })

  test("an open ask is named, and the parent is told that it is the user's to answer", async () => {
    const root = await lab.root({ permissions: [rule("ask", "shell")] })
    const child = await root.spawn({ background: true })
    void child.call("shell", { command: "true" })
    const ask = await child.ask()
    expect(await statusOf(root, child)).toMatchObject({
      state: "needs_input",
      needsInput: { kind: "permission", requestID: ask.request.id, summary: "shell: true" },
      hint: expect.stringMatching(ADVICE.onlyUser),
    })
  })

  test("the tools that failed are those of the last run", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    await child.call("read", { path: "missing.txt" })
    await child.finish()
    expect((await statusOf(root, child)).failedTools).toEqual(["read"])
    await child.prompt("Once more.")
    await child.finish()
    expect((await statusOf(root, child)).failedTools).toBeUndefined()
  })

  test("an inbox too long for one result goes on in the next", async () => {
    const root = await lab.root()
    const child = await hung(root)
    const ids = []
    for (const index of range(70))
      ids.push((await child.prompt(`${index} ${"\u0001".repeat(200)}`, { delivery: "queue" })).id)
    const read = (await pages(root, "session_status", { sessionID: child.id })).flatMap(records)
    expect(read.map((record) => record.pendingInbox)).toEqual([70, 70])
    expect(read.flatMap((record) => record.inbox.map((item) => item.id))).toEqual(ids)
  })
})

describe("session_timeline", () => {
  const timeline = async (caller, input = {}) => records(await ok(caller.call("session_timeline", input)))
  const runs = (items) => items.filter((item) => item.kind === "subagent_run")

  test("the caller's own calls are told apart by how they ended", async () => {
    const root = await lab.root()
    await root.call("shell", { command: "true" })
    await root.call("shell", { command: "exit 3" })
    await root.call("shell", { command: "kill -9 $$" })
    await root.call("shell", { command: "sleep 600", timeout: 50 })
    await root.call("read", { path: "missing.txt" })
    await root.call("shell", { note: "It timed out", command: 7, workdir: "It timed out" })
    await endlessShell(lab, root)
    await root.interrupt()
    await root.idle()

    const items = await timeline(root)
    expect(items.map((item) => `${item.name} ${item.status}`)).toEqual([
      "shell succeeded",
      "shell failed",
      "shell failed",
      "shell timed_out",
      "read failed",
      "shell failed",
      "shell cancelled",
      "session_timeline running",
    ])
    expect(items[1]).toEqual({
      id: expect.stringMatching(/^call_/),
      kind: "tool_call",
      name: "shell",
      status: "failed",
      startedAt: expect.any(String),
      endedAt: expect.any(String),
      durationMs: Date.parse(items[1].endedAt) - Date.parse(items[1].startedAt),
      lastActivityAt: items[1].endedAt,
      errorSummary: expect.stringMatching(number(3)),
    })
  })

  test("each run of a reused child has a line, tied to the call that started it", async () => {
    const root = await lab.root(trusted)
    const child = await finished(root)
    const send = () => root.call("subagent_send", { sessionID: child.id, prompt: "Again." })
    const second = await send()
    ;(await child.step()).fail(401, { message: "No key" })
    await root.notice(child)
    const third = await send()
    await child.step()
    await ok(root.call("subagent_cancel", { sessionID: child.id }))
    await child.prompt("From the user.")
    await child.step()

    const lines = runs(await timeline(root))
    expect(lines.map((run) => [run.sessionID, run.name, run.status, run.parentID])).toEqual([
      [child.id, "general", "succeeded", (await child.result).callID],
      [child.id, "general", "failed", second.callID],
      [child.id, "general", "cancelled", third.callID],
      [child.id, "general", "running", undefined],
    ])
    expect(lines[1].errorSummary).toContain("No key")
    expect(new Set(lines.map((run) => run.id)).size).toBe(4)
  })

  test("a descendant's timeline has its calls under their run, and one still being written is queued", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    await child.call("shell", { command: "true" })
    await (await child.step()).toolInput("write", '{"path":').received()
    const [run, ...calls] = await timeline(root, { sessionID: child.id })
    expect(run).toMatchObject({ kind: "subagent_run", status: "running", sessionID: child.id })
    expect(calls).toMatchObject([
      { name: "shell", status: "succeeded", parentID: run.id },
      { name: "write", status: "queued", parentID: run.id },
    ])
  })

  test("a child that can have no children reads its own timeline", async () => {
    const child = await (await lab.root()).spawn({ background: true })
    expect((await timeline(child)).map((item) => item.name)).toEqual(["general", "session_timeline"])
  })

  test("the pages hold each line once, newest page first, while the child goes on calling tools", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    const ids = []
    for (const _ of range(23)) ids.push((await child.call("session_timeline", { limit: 1 })).callID)
    const read = await pages(root, "session_timeline", { sessionID: child.id, limit: 9 }, () =>
      child.call("session_timeline", { limit: 1 }),
    )
    expect(read.map((page) => records(page).length)).toEqual([9, 9, 6])
    const [run, ...calls] = read.toReversed().flatMap(records)
    expect([run.kind, ...calls.map((call) => call.id)]).toEqual(["subagent_run", ...ids])
  })
})
