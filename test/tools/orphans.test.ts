import { spawn, spawnSync } from "node:child_process"
import { expect, onTestFinished, test } from "vitest"
import { isRunning } from "#lab/processes"
import { sql } from "#lab/store"
import { sharedLab } from "#lab/vitest"
import { aLineWith, endedBy, inLine, number, OWNER, STOP } from "../facts"
import { hung } from "../sessions"
import { ok, refused, statusOf, trusted } from "./support"

const lab = await sharedLab()
const root = await lab.root(trusted)

const ledger = (child) => `key like '%${child.id}/ledger'`
const stored = (child, path) =>
  JSON.parse(sql(lab, `select json_extract(value, '$.${path}') as value from kv where ${ledger(child)}`)[0].value)
const store = (child, patch) =>
  sql(lab, `update kv set value = json_patch(value, '${JSON.stringify(patch)}') where ${ledger(child)}`)

/** A child whose shell has started a second process. */
async function working({ background = false, first = "", last = "wait" } = {}) {
  const child = await root.spawn({ background: true })
  const command = `${first}sleep 600 & echo $$ $! > ${child.id}; ${last}`
  const call = child.call("shell", { command, background })
  const line = await lab.poll("the shell to start", () => /^(\d+) (\d+)\n/.exec(lab.sandbox.read(child.id) ?? ""))
  const [id] = await lab.poll("the shell's record", () => Object.entries(stored(child, "shells") ?? {})[0])
  if (background) await call.then(() => child.finish()).then(() => root.notice(child))
  else call.catch(() => {})
  await root.idle()
  return { child, id, command, pids: line.slice(1).map(Number) }
}

/** Stands for an unrelated program that was given an old process ID. */
function bystander() {
  const program = spawn(process.execPath, ["-e", "process.stdin.resume()"], { detached: true })
  onTestFinished(() => void program.kill())
  return program.pid
}

const ended = (pids) => lab.poll("the processes to end", () => !pids.some(isRunning))
const cancel = (child) => ok(root.call("subagent_cancel", { sessionID: child.id }))

const foreground = await working()
const background = await working({ background: true })
const stubborn = await working({ first: "trap '' TERM; " })
const untimed = await working()
const reused = await working()
const leaderless = await working({ last: "until [ -e leave ]; do sleep 0.1; done" })
const cutOff = await hung(root)
const whileAlive = await statusOf(root, background.child)
await lab.restart()

test("the status names a shell only once it has outlived its server, and the hint says how to end it", async () => {
  expect(whileAlive.orphanedShells).toBeUndefined()
  for (const { child, command, pids } of [foreground, background])
    expect(await statusOf(root, child)).toMatchObject({
      orphanedShells: [{ command, pid: pids[0] }],
      hint: expect.stringMatching(inLine("orphanedShells", "subagent_cancel")),
    })
  const listed = await lab.run(["subagent", "list", foreground.child.id, "--server", lab.server.url])
  expect(listed.stdout).toMatch(inLine(number(foreground.pids[0]), OWNER.outlived))
})

test.each([
  ["subagent_cancel", "in the foreground", foreground],
  ["subagent_cancel", "in the background of a finished child", background],
  ["subagent_remove", "and ignores SIGTERM", stubborn],
])("%s ends a shell that ran %s, with its group", async (tool, _, { child, command, pids }) => {
  expect(pids.filter(isRunning)).toEqual(pids)
  const text = await ok(root.call(tool, { sessionID: child.id }))
  expect(endedBy(text)).toEqual(aLineWith(JSON.stringify(command)))
  for (const left of [STOP.failed, STOP.leftAlone]) expect(text).not.toMatch(left)
  await ended(pids)
  if (tool === "subagent_cancel") expect(await cancel(child)).toMatch(STOP.nothing)
})

// Only Linux has ticks, so a record without them is read as on macOS.
test("a shell that was recorded without ticks is known by the start time that the system gives", async () => {
  store(untimed.child, { shells: { [untimed.id]: { process: { ticks: null } } } })
  expect(endedBy(await cancel(untimed.child))).toEqual(aLineWith(JSON.stringify(untimed.command)))
  await ended(untimed.pids)
})

test.each([
  ["ticks", {}],
  ["start time", { ticks: null }],
])("a process that has a shell's ID but not its %s is named, and lives on", async (_, changes) => {
  const pid = bystander()
  store(reused.child, { shells: { [reused.id]: { process: { pid, since: Date.now() - 20_000, ...changes } } } })
  expect((await statusOf(root, reused.child)).orphanedShells).toBeUndefined()
  expect(await cancel(reused.child)).toMatch(inLine(number(pid), STOP.otherStartTime, STOP.leftAlone))
  expect(isRunning(pid)).toBe(true)
})

test("what a shell started is only named once the shell itself has ended", async () => {
  const [shell, started] = leaderless.pids
  lab.sandbox.write("leave", "")
  await ended([shell])
  await lab.poll("the shell to be named", async () => STOP.mayStillRun.test(await cancel(leaderless.child)))
  expect(isRunning(started)).toBe(true)
})

test.each([
  ["reading", (child) => root.call("session_messages", { sessionID: child.id })],
  ["listing", () => root.call("session_status")],
  ["cancel", cancel],
  ["snapshot", (child) => child.snapshot()],
])("the record of a shell that has ended by itself goes at the next %s", async (_, look) => {
  const { child } = foreground
  // Unlike a real orphan, this process has a parent that is sure to collect it.
  const gone = { pid: spawnSync(process.execPath, ["--version"]).pid, since: Date.now() }
  store(child, { shells: { ended: { command: "true", process: gone, server: gone } } })
  await look(child)
  expect(stored(child, "shells.ended")).toBeNull()
})

test("a shell that ends leaves no record, and a child without one gets none", async () => {
  const child = await root.spawn({ background: true })
  await child.call("read", { path: "missing.txt" })
  expect(stored(child, "shells")).toBeNull()
  for (const command of ["true", "sleep 0.2"]) await child.call("shell", { command })
  await lab.poll("the records to go", () => Object.keys(stored(child, "shells")).length === 0)
  await cancel(child)
})

test("an owner without ticks lives only if its process is as old as the record says", async () => {
  const pid = bystander()
  store(cutOff, { owner: { pid, since: Date.now(), ticks: null } })
  expect(await refused(root.call("subagent_cancel", { sessionID: cutOff.id }))).toMatch(number(pid))

  store(cutOff, { owner: { since: stored(cutOff, "owner").since - 20_000 } })
  expect(await statusOf(root, cutOff)).toMatchObject({ state: "claimed", ending: { reason: "crash" } })
  expect(await cancel(cutOff)).toMatch(OWNER.ended)
  expect(isRunning(pid)).toBe(true)
})
