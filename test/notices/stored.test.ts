import { expect, test } from "vitest"
import { stock } from "#lab/binary"
import { rules } from "#lab/config"
import { sql } from "#lab/store"
import { sharedLab } from "#lab/vitest"
import { checkpointed, halfWritten, saved } from "./crash"
import { allNotices, allStates } from "./tree"

const lab = await sharedLab({ config: rules("allow", "subagent_remove") })

const ours = (child, kind = "") =>
  sql(lab, `select key, value from kv where instr(key, '${child.id}/${kind}') order by key`)

test("a checkpoint holds only what was added, and a finished step leaves none", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  const step = await child.step()
  const pieces = ["a".repeat(50_000), "second piece"]
  for (const piece of pieces) {
    step.text(piece)
    await checkpointed(lab, piece.slice(0, 12))
  }
  expect(ours(child, "draft").map((row) => JSON.parse(row.value))).toEqual([
    { version: 1, pieces: [{ part: "text:0", offset: 0, text: pieces[0] }] },
    { version: 1, pieces: [{ part: "text:0", offset: 50_000, text: pieces[1] }] },
  ])
  step.end()
  await allNotices(root, child)
  expect(ours(child, "draft")).toEqual([])
  expect(ours(root)).toEqual([])
})

test("a run with a damaged message says so, and is not taken for one without an answer", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  const step = await child.step()
  sql(lab, `update session_message set data = '{}' where session_id = '${child.id}' and type = 'user'`)
  step.text("The answer.").end()
  expect((await root.notice(child)).text).toMatch(/a stored message is damaged.*session_messages/)
  expect((await root.call("session_messages", { sessionID: child.id })).text).toContain("The answer.")
})

test("a corrupt checkpoint, or one of an unknown version, is skipped with a warning", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  const step = await child.step()
  for (const piece of ["First. ", "Second. ", "Third. ", "Fourth."]) {
    step.text(piece)
    await checkpointed(lab, piece)
  }
  await lab.server.kill()
  sql(lab, `update kv set value = '{"version":1,"pie' where instr(value, 'Second.')`)
  sql(lab, `update kv set value = json_set(value, '$.version', 99) where instr(value, 'Third.')`)
  sql(lab, `update kv set value = 'not JSON' where instr(key, '${child.id}/ledger')`)
  await lab.restart()

  expect((await child.record()).state).toBe("claimed")
  const read = await root.call("session_messages", { sessionID: child.id })
  expect(read.text).toContain("First. [part of this text could not be read back]Fourth.")
  for (const key of ["00000001", "00000002", "ledger"])
    await lab.poll("a warning", () => new RegExp(`WARN.*skipping unreadable.*/${key}`).test(lab.sandbox.log()))
  const sent = await root.call("subagent_send", { sessionID: child.id, prompt: "Go on." })
  expect(sent.text).toContain("no owner on record")
  await child.finish()
  expect(await allStates(root, child)).toEqual(["completed"])
})

test("what we store goes with its session, also when stock deletes that", async () => {
  const [root, other] = [await lab.root(), await lab.root()]
  const [removed, kept, orphaned] = [await halfWritten(root), await halfWritten(root), await halfWritten(other)]
  for (const child of [removed, kept, orphaned]) await saved(lab, child)
  await root.call("subagent_remove", { sessionID: removed.id })
  expect(ours(removed)).toEqual([])

  await lab.restart({ binary: stock() })
  await other.remove()
  expect(ours(orphaned)).not.toEqual([])
  await lab.restart()
  expect((await root.call("session_messages", { sessionID: kept.id })).text).toContain(`Input of ${kept.id}`)
  expect(ours(orphaned)).toEqual([])
})
