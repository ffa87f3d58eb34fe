import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { connect } from "#lab/store"
import { sharedLab } from "#lab/vitest"
import { SKIPPED } from "../facts"
import { allNotices, allStates } from "../notices/tree"

// The rows that the released build left at a SIGKILL. record.ts says how they were made.
const rows = readFileSync(new URL("store.jsonl", import.meta.url), "utf8")
  .trimEnd()
  .split("\n")
  .map((line) => JSON.parse(line))

const lab = await sharedLab()

async function load() {
  const project = { project_id: (await (await lab.root()).info()).projectID, directory: lab.sandbox.project }
  await lab.server.stop()
  const literal = (value) => (typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : value)
  const store = connect(lab)
  for (const [table, fields] of rows) {
    const row = table === "session_v2" ? { ...fields, ...project } : fields
    await store.run(`insert into ${table} (${Object.keys(row)}) values (${Object.values(row).map(literal)})`)
  }
  store.close()
  await lab.restart()
}

await load()
const titled = (title) => lab.session(rows.find(([table, row]) => table === "session_v2" && row.title === title)[1].id)
const [root, finished, rejected, cut, orphaned, undelivered] = [
  "Root",
  "finished",
  "rejected",
  "cut",
  "orphaned",
  "undelivered",
].map(titled)
const work = (name) => new RegExp(`Text of the ${name} child\\.[^]*Input of the ${name} child`)

test("each child has the state that it was left in", async () => {
  expect((await root.snapshot()).sessions).toMatchObject([
    { sessionID: finished.id, state: "idle", outcome: "succeeded", failedTools: ["read"] },
    { sessionID: rejected.id, state: "idle", outcome: "interrupted" },
    { sessionID: cut.id, state: "idle", outcome: "interrupted" },
    { sessionID: orphaned.id, state: "claimed" },
    { sessionID: undelivered.id, state: "idle", outcome: "succeeded" },
  ])
})

test("the undelivered result arrives, and none that had arrived comes again", async () => {
  expect((await root.notice(undelivered)).text).toContain("Answer of the undelivered child.")
  await lab.restart()
  expect((await allNotices(root)).map(({ childID, state }) => [childID, state])).toEqual([
    [rejected.id, "cancelled"],
    [cut.id, "cancelled"],
    [undelivered.id, "completed"],
  ])
})

test("the cut draft is readable, and a fork is shown it", async () => {
  expect((await root.call("session_messages", { sessionID: cut.id })).text).toMatch(work("cut"))
  const fork = await root.launch("subagent_fork", { sessionID: cut.id, prompt: "Finish it." })
  expect((await fork.finish()).request.text).toMatch(work("cut"))
  await fork.result
})

test("a finished child goes on, and its timeline has both runs", async () => {
  await root.call("subagent_send", { sessionID: finished.id, prompt: "Once more." })
  expect((await finished.finish("A new answer.")).request.text).toContain("Answer of the finished child.")
  expect(await allNotices(root, finished)).toMatchObject([{ text: expect.stringContaining(">\nA new answer.\n</") }])
  const { text } = await root.call("session_timeline", { sessionID: finished.id })
  expect(text).toContain("missing.txt")
  expect(text.match(/succeeded/g)).toHaveLength(2)
})

test("the orphan's work is readable, and a service resumes it, with one result for it and no other", async () => {
  expect((await root.call("session_messages", { sessionID: orphaned.id })).text).toMatch(work("orphaned"))
  await lab.restart({ service: true })
  expect((await orphaned.finish("Resumed.")).request.text).toMatch(work("orphaned"))
  await root.notice(orphaned)
  for (const child of [orphaned, undelivered]) expect(await allStates(root, child)).toEqual(["completed"])
  expect(lab.sandbox.log()).not.toMatch(SKIPPED)
})
