import { expect, test } from "vitest"
import { stockBinary } from "#build/binary"
import { built } from "#lab/binary"
import { sql } from "#lab/store"
import { ownLab, sharedLab } from "#lab/vitest"

const stock = stockBinary()
const ours = built()

// One store goes from stock to our build and back, so the first two tests run in order.
const lab = await sharedLab({ binary: stock })

async function history(answer) {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  await child.finish(answer)
  await root.notice(child)
  await lab.until("the notice to be read", async () => (await root.notices(child))[0].delivered)
  await root.idle()
  return { root, child, messages: [await root.messages(), await child.messages()] }
}

async function failing(root, tool = "read", input = { path: "missing.txt" }) {
  const child = await root.spawn()
  await child.call(tool, input)
  await child.finish()
  await child.result
  return child
}

const theirs = await history("Written by stock")
const parent = await lab.root()
const [failed, recovered, damaged] = [await failing(parent), await failing(parent), await failing(parent)]
const killed = await failing(parent, "shell", { command: "sleep 60", timeout: 50 })
await recovered.prompt("Once more.")
await recovered.finish()
await lab.server.stop()
const schema = sql(lab, "SELECT sql FROM sqlite_master")
sql(lab, `UPDATE session_message SET data = '{' WHERE session_id = '${damaged.id}' AND type = 'assistant'`)
await lab.restart({ binary: ours })

test("children that stock ran have their status too, and a damaged one does not fail the listing", async () => {
  const records = (await parent.call("session_status")).text.split("\n").map((line) => JSON.parse(line))
  expect(records.map((record) => [record.sessionID, record.state, record.failedTools])).toEqual([
    [killed.id, "idle", ["shell"]],
    [damaged.id, "unknown", undefined],
    [recovered.id, "idle", undefined],
    [failed.id, "idle", ["read"]],
  ])
  expect(records[1].error).toEqual(expect.any(String))
})

test("each build opens the other's store with every session, message and table as it was", async () => {
  expect([await theirs.root.messages(), await theirs.child.messages()]).toEqual(theirs.messages)
  const mine = await history("Written by our build")

  await lab.restart({ binary: stock })
  for (const { root, child, messages } of [theirs, mine]) {
    expect([await root.messages(), await child.messages()]).toEqual(messages)
    expect((await child.info()).parentID).toBe(root.id)
  }
  expect(sql(lab, "SELECT sql FROM sqlite_master")).toEqual(schema)
})

test("upgrade and uninstall change nothing and say what to do instead", async () => {
  const lab = await ownLab({ serve: false, files: { "~/.cache/opencode/shared.txt": "stock's" } })
  for (const name of ["upgrade", "update"])
    expect(await lab.run([name])).toMatchObject({ code: 1, stderr: expect.stringContaining("npm run build") })
  const uninstall = await lab.run(["uninstall", "--force"])
  expect(uninstall).toMatchObject({ code: 1, stderr: expect.stringContaining(ours) })
  expect(lab.sandbox.read("~/.cache/opencode/shared.txt")).toBe("stock's")
})
