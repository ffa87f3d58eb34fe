import { describe, expect, test } from "vitest"
import { stock } from "#lab/binary"
import { rules } from "#lab/config"
import { sql } from "#lab/store"
import { sharedLab } from "#lab/vitest"
import { ADVICE, inLine, inOrder, OWNER, READING, REFUSAL, SKIPPED } from "../facts"
import { finished, hung } from "../sessions"
import { blocks, halfWrite, ok, records, refused } from "../tools/support"
import { checkpointed, halfWritten, saved } from "./crash"
import { allNotices, allStates } from "./tree"

const lab = await sharedLab({ config: rules("allow", "subagent_cancel", "subagent_remove") })

const ours = (child, kind = "") =>
  sql(lab, `select key, value from kv where instr(key, '${child.id}/${kind}') order by key`)

test("a checkpoint holds only what was added, and a finished step leaves none", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  const step = await child.step()
  const pieces = ["a".repeat(5_000), "second piece"]
  for (const piece of pieces) {
    step.text(piece)
    await checkpointed(lab, piece.slice(0, 12))
  }
  expect(ours(child, "draft").map((row) => JSON.parse(row.value))).toEqual([
    { version: 1, pieces: [{ part: "text:0", offset: 0, text: pieces[0] }] },
    { version: 1, pieces: [{ part: "text:0", offset: 5_000, text: pieces[1] }] },
  ])
  step.end()
  await allNotices(root, child)
  expect(ours(child, "draft")).toEqual([])
  expect(ours(root)).toEqual([])
})

test("a large checkpoint is stored small, and another process reads it whole", async () => {
  const root = await lab.root()
  const child = await hung(root)
  const text = Array.from({ length: 3000 }, (_, index) => `Finding ${index}: naïve 😀`).join("\n")
  await child.hanging.text(text).received()
  const [row] = await lab.poll("a checkpoint", () => ours(child, "draft").length > 0 && ours(child, "draft"))
  expect(row.value.length).toBeLessThan(text.length / 2)

  const other = await lab.serve()
  const { parts } = await other.http.rpc("subagent", "recover", { sessionID: child.id })
  expect(parts).toEqual([{ kind: "text", content: text }])
  await other.kill()
  child.hanging.end()
})

describe("a damaged message", () => {
  const damage = (child, text, data = "{}") =>
    sql(lab, `update session_message set data = '${data}' where session_id = '${child.id}' and instr(data, '${text}')`)
  const send = (root, child, delivery) =>
    root.call("subagent_send", { sessionID: child.id, prompt: "Go on.", delivery })
  const fork = (root, child) => root.launch("subagent_fork", { sessionID: child.id, prompt: "Go on." })

  /** Has made two calls, been told something between them, and hangs in a write. */
  async function halfway(root) {
    const child = await root.spawn({ background: true, prompt: "The task." })
    const first = await child.step()
    await child.prompt("An aside.")
    await child.call("shell", { command: "echo before" }, first)
    await child.call("shell", { command: "echo after" })
    const hanging = await child.step()
    await halfWrite(lab, root, child, hanging, "half a rep")
    return Object.assign(child, { hanging })
  }

  test("leaves a run its answer, and the result says that it may be incomplete", async () => {
    const root = await lab.root()
    const child = await hung(root, { prompt: "The task." })
    damage(child, "The task.")
    child.hanging.text("The answer.").end()
    expect((await root.notice(child)).text).toMatch(inOrder("The answer.", inLine(READING.damaged, "session_messages")))
  })

  test("is marked in the context and the timeline, which show the rest", async () => {
    const root = await lab.root()
    const child = await halfway(root)
    damage(child, "An aside.")
    const context = await ok(root.call("session_context", { sessionID: child.id }))
    expect(context.split("\n")[0]).toMatch(inLine(READING.damaged, "subagent_fork"))
    expect(context).toMatch(inOrder("The task.", "echo before", inLine("\n[", READING.unreadable, "]"), "echo after"))
    const timeline = await ok(root.call("session_timeline", { sessionID: child.id }))
    expect(records(timeline).map((item) => item.name)).toEqual(["general", "shell", "shell", "write"])
    expect(timeline.split("\n").at(-1)).toMatch(inLine(/^[^{]/, READING.damaged))
  })

  test.for(["steer", "interrupt"])("has a send (%s) refused, and the run goes on to its result", async (delivery) => {
    const root = await lab.root()
    const child = await hung(root, { prompt: "The task." })
    damage(child, "The task.")
    expect(await refused(send(root, child, delivery))).toMatch(
      inLine(READING.damaged, REFUSAL.unchanged, "subagent_fork"),
    )
    expect([child.hanging.open, await child.inbox()]).toEqual([true, []])
    child.hanging.text("The answer.").end()
    expect((await root.notice(child)).state).toBe("completed")
  })

  test.for(["An aside.", "The task."])("(%s) is left out of a fork, which gets all else", async (lost) => {
    const root = await lab.root()
    const child = await halfway(root)
    damage(child, lost)
    const copy = await fork(root, child)
    const { request } = await copy.finish("Rescued.")
    const all = ["The task.", "echo before", "An aside.", "echo after", "half a rep"]
    expect(all.filter((text) => !JSON.stringify(request.messages).includes(text))).toEqual([lost])
    expect(await ok(copy.result)).toMatch(inOrder("Rescued.", READING.damaged))
  })

  test("behind a compaction hinders neither a send nor a fork", async () => {
    const root = await lab.root()
    const child = await finished(root, "Done.", { prompt: "The task." })
    await child.compact()
    sql(lab, `update session_message set data = '{}' where session_id = '${child.id}' and type = 'user'`)
    const copy = await fork(root, child)
    await copy.finish()
    expect(await ok(copy.result)).not.toMatch(READING.damaged)
    await ok(send(root, child, "steer"))
    expect((await child.finish()).request.news).toContain("Go on.")
  })

  test("that is not JSON and is behind a compaction fails only a fork, with the next step", async () => {
    const root = await lab.root()
    const child = await finished(root, "Done.", { prompt: "The task." })
    await child.compact()
    sql(lab, `update session_message set data = '{' where session_id = '${child.id}' and type = 'user'`)
    expect(await refused(root.call("subagent_fork", { sessionID: child.id, prompt: "Go on." }))).toMatch(
      inOrder(child.id, ADVICE.subagent),
    )
    await ok(send(root, child, "steer"))
    expect((await child.finish()).request.news).toContain("Go on.")
  })

  test("that ended a run is named in the parent's timeline, unless the ledger knows that end", async () => {
    const root = await lab.root()
    const child = await finished(root)
    sql(lab, `update session_message set data = '{}' where session_id = '${child.id}' and type = 'idle'`)
    const run = async () => records(await ok(root.call("session_timeline"))).find((item) => item.sessionID === child.id)
    expect((await run()).status).toBe("succeeded")
    const ledger = `key like '%${child.id}/ledger'`
    await lab.poll(
      "its ledger to be closed",
      () => sql(lab, `select 1 from kv where ${ledger} and value ->> '$.owner' is null`)[0],
    )
    sql(lab, `delete from kv where ${ledger}`)
    expect((await run()).errorSummary).toMatch(READING.damaged)
  })

  test("that is not JSON hides only what came before it, and a fork says what to do instead", async () => {
    const root = await lab.root()
    const child = await halfway(root)
    damage(child, "An aside.", "{")
    const read = await ok(root.call("session_messages", { sessionID: child.id }))
    expect(blocks(read)[0].label).toMatch(READING.unreadableBefore)
    expect(read).toMatch(/echo after[^]*half a rep/)
    expect(await refused(root.call("subagent_fork", { sessionID: child.id, prompt: "Go on." }))).toMatch(
      inLine(child.id, READING.damaged, "session_messages", ADVICE.subagent),
    )
    expect(await root.children()).toHaveLength(1)
    await ok(root.call("subagent_remove", { sessionID: child.id }))
  })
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
  expect(read.text).toMatch(inLine("First. [", READING.unreadable, "]Fourth."))
  for (const key of ["00000001", "00000002", "ledger"])
    await lab.poll("a warning", () => inLine("WARN", SKIPPED, `/${key}`).test(lab.sandbox.log()))
  const sent = await root.call("subagent_send", { sessionID: child.id, prompt: "Go on." })
  expect(sent.text).toMatch(OWNER.unknown)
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
  await lab.poll("the keys of the deleted child to go", () => ours(orphaned).length === 0)
})
