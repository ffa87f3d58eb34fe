import { expect, test } from "vitest"
import { sql } from "#lab/store"
import { sharedLab } from "#lab/vitest"
import { audit } from "#soak/audit"
import { READING } from "../facts"

const lab = await sharedLab()

/** Makes the store skip these writes, which leaves it as a crash just before them would. */
const skip = (name, event, when) =>
  `create trigger ${name} before ${event} when ${when} begin select raise(ignore); end`
const kept = (value) => `(select count(*) from json_each(${value}, '$.undelivered'))`
const neverForget = skip(
  "forget",
  "update on kv",
  `instr(new.key, '/ledger') and ${kept("new.value")} < ${kept("old.value")}`,
)

test("each result that a crash caught on its way arrives once, whatever came before or after its run", async () => {
  const [root, other] = [await lab.root(), await lab.root()]
  const [overtaken, foreground] = [await root.spawn({ background: true }), await other.spawn()]
  sql(lab, neverForget)
  await overtaken.finish("[a1]")
  await root.notice(overtaken)
  await foreground.finish("[a2]")
  await foreground.result
  const unkept = await root.spawn({ background: true })
  sql(lab, skip("keep", "update on kv", `instr(new.value, '[a4]')`))
  for (const [child, answer] of [
    [overtaken, "[a3]"],
    [overtaken, "[a5]"],
    [foreground, "[a6]"],
  ]) {
    await child.prompt("Once more.")
    await child.finish(answer)
  }
  await unkept.finish("[a4]")
  await overtaken.prompt("This run is cut off.")
  await overtaken.step()
  await Promise.all([root.notice(overtaken, { nth: 3 }), root.notice(unkept), other.notice(foreground)])

  await lab.server.kill()
  for (const trigger of ["forget", "keep"]) sql(lab, `drop trigger ${trigger}`)
  const caught = (column) => ["[a3]", "[a4]", "[a6]"].map((answer) => `instr(${column}, '${answer}')`).join(" or ")
  const parents = `session_id in ('${root.id}', '${other.id}')`
  sql(lab, `delete from session_message where ${parents} and (${caught("data")})`)
  sql(lab, `delete from session_inbox where ${parents} and (${caught("payload")})`)

  for (const start of [1, 2]) {
    await lab.restart()
    expect(await audit([root, other]), `after start ${start}`).toEqual({ runs: 6, lost: [], doubled: [] })
  }
  expect(sql(lab, `select key from kv where instr(key, '/ledger') and ${kept("value")}`)).toEqual([])
})

test("the finished job that one crash left for the service is not taken for that of a run in the next crash", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  sql(lab, neverForget)
  sql(lab, skip("complete", "delete on job", "true"))
  await child.finish("[a1]")
  await root.rested()
  await lab.server.kill()
  sql(lab, "drop trigger forget")
  await lab.restart()

  sql(lab, neverForget)
  const again = await root.spawn({ sessionID: child.id })
  await child.finish("[a2]")
  await again.result
  await lab.server.kill()
  sql(lab, `delete from session_message where session_id = '${root.id}' and instr(data, '[a2]')`)
  await lab.restart()
  expect(await audit([root])).toEqual({ runs: 2, lost: [], doubled: [] })
})

test("a run whose result was not kept, and whose answer is damaged, still reports", async () => {
  const root = await lab.root()
  const children = [await root.spawn({ background: true }), await root.spawn({ background: true })]
  sql(lab, skip("keep", "update on kv", `instr(new.value, '[lost]')`))
  for (const child of children) await child.finish("[lost]")
  await root.rested()
  await lab.server.kill()
  sql(lab, "drop trigger keep")
  sql(lab, `delete from session_message where session_id = '${root.id}' and instr(data, '[lost]')`)
  for (const [index, data] of ["{}", "{"].entries())
    sql(
      lab,
      `update session_message set data = '${data}' where session_id = '${children[index].id}' and type = 'assistant'`,
    )

  await lab.restart()
  for (const child of children)
    expect(await root.notices(child)).toMatchObject([
      { state: "completed", text: expect.stringMatching(READING.damaged) },
    ])
})
