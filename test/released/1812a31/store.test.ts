import { spawn } from "node:child_process"
import { existsSync, readFileSync } from "node:fs"
import { afterAll, expect, test } from "vitest"
import { rules } from "#lab/config"
import { isRunning } from "#lab/processes"
import { sharedLab } from "#lab/vitest"
import { allNotices, allStates } from "../../notices/tree"
import { ok, statusOf } from "../../tools/support"
import { load, parse } from "../rows"
import { REPORT } from "./report"

const lab = await sharedLab({ config: rules("allow", "subagent_cancel") })

// The rows that the released build left at a SIGKILL. record.ts says how they were made.
const rows = parse(lab, new URL("store.jsonl", import.meta.url))
const titled = (title) => lab.session(rows.find(([table, row]) => table === "session_v2" && row.title === title)[1].id)
const [root, cut, packed, shell, undelivered] = ["Root", "cut", "packed", "shell", "undelivered"].map(titled)

// A file cannot hold a running process, so the record of the shell is pointed at one that this test starts.
const orphan = spawn(process.execPath, ["-e", "process.stdin.resume()"], { detached: true })
afterAll(() => void orphan.kill())
const stat = `/proc/${orphan.pid}/stat`
const ticks = existsSync(stat) ? readFileSync(stat, "utf8").split(") ").at(-1).split(" ")[19] : undefined
const [, ledger] = rows.find(([, row]) => row.key?.endsWith(`${shell.id}/ledger`))
ledger.value = JSON.stringify(JSON.parse(ledger.value), (key, value) =>
  key === "process" ? { ...value, pid: orphan.pid, since: Date.now(), ticks } : value,
)
await load(lab, rows)

const recovered = async (child) => (await lab.http.rpc("subagent", "recover", { sessionID: child.id })).parts

test("each child has the state and the ending that it was left with", async () => {
  expect((await root.snapshot()).sessions).toMatchObject([
    { sessionID: cut.id, state: "idle", outcome: "interrupted", ending: { reason: "cancelled", by: "user" } },
    { sessionID: packed.id, state: "claimed" },
    { sessionID: shell.id, state: "claimed" },
    { sessionID: undelivered.id, state: "idle", outcome: "succeeded", ending: { reason: "completed" } },
  ])
})

test("the undelivered result arrives, and none that had arrived comes again", async () => {
  expect((await root.notice(undelivered)).text).toContain("Answer of the undelivered child.")
  await lab.restart()
  expect((await allNotices(root)).map(({ childID, state }) => [childID, state])).toEqual([
    [cut.id, "cancelled"],
    [undelivered.id, "completed"],
  ])
})

test("the cut draft is readable, and the child is shown it when it goes on", async () => {
  const work = /Text of the cut child\.[^]*cut\.md[^]*Half of/
  expect(await ok(root.call("session_messages", { sessionID: cut.id }))).toMatch(work)
  await root.call("subagent_send", { sessionID: cut.id, prompt: "Finish it." })
  expect((await cut.finish()).request.text).toMatch(work)
  expect(await allStates(root, cut)).toEqual(["cancelled", "completed"])
})

test("the packed checkpoint gives back the whole file", async () => {
  expect(await recovered(packed)).toMatchObject([{ path: "report.md", content: REPORT }])
})

test("the orphaned shell is named with its output, and a cancel ends it", async () => {
  expect((await statusOf(root, shell)).orphanedShells).toMatchObject([
    { command: expect.stringContaining("sleep 600"), pid: orphan.pid },
  ])
  expect(await ok(root.call("session_messages", { sessionID: shell.id }))).toContain("Printed 42")
  expect(isRunning(orphan.pid)).toBe(true)
  await ok(root.call("subagent_cancel", { sessionID: shell.id }))
  await lab.poll("the shell to end", () => !isRunning(orphan.pid))
})

test("a service resumes the child that was cut off, from its packed checkpoint and with one result", async () => {
  await lab.restart({ service: true })
  expect((await packed.finish("Resumed.")).request.text).toContain(REPORT)
  await root.notice(packed)
  for (const child of [packed, undelivered]) expect(await allStates(root, child)).toEqual(["completed"])
  expect(shell.requests()).toEqual([])
  expect(lab.sandbox.log()).not.toContain("unreadable subagent data")
})
