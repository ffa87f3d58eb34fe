import { expect, test } from "vitest"
import { stockBinary } from "#build/binary"
import { built } from "#lab/binary"
import { sql } from "#lab/store"
import { ownLab, sharedLab } from "#lab/vitest"

const stock = stockBinary()
const ours = built()

// One store goes from stock to our build and back, and then to a newer release, so the first three tests run in order.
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
  expect(records[1].error).toContain("Could not be read")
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

test("a store that a newer opencode has migrated is refused and left as it is", async () => {
  await lab.server.stop()
  sql(lab, "INSERT INTO migration VALUES ('20990101000000_future', 0), ('20200101000000_dropped_upstream', 0)")
  const sessions = sql(lab, "SELECT * FROM session_v2")

  for (const flags of [["--standalone"], []]) {
    const refused = await lab.run(["run", ...flags, "Hello"], { binary: ours })
    expect(refused.code).not.toBe(0)
    expect(refused.stderr).toContain("upgraded by a newer opencode (migration 20990101000000_future)")
  }
  expect(sql(lab, "SELECT * FROM session_v2")).toEqual(sessions)

  const apart = await lab.run(["run", "--standalone", "Hello"], { binary: ours, env: { OPENCODE_DB: "supervise.db" } })
  expect(apart.stdout).toContain("Noted.")
  await lab.restart({ binary: ours, env: { OPENCODE_SUPERVISE_ALLOW_NEWER_STORE: "1" } })
  expect((await lab.http.list("/session")).length).toBe(sessions.length)
})

test("run warns when it uses a stock service, and the command that it names ends that", async () => {
  const lab = await ownLab({ binary: stock, service: true })
  const warned = await lab.run(["run", "Hello"], { binary: ours })
  expect(warned.stdout).toContain("Noted.")
  expect(warned.stderr).toMatch(/the background service is stock opencode 2\.\d+\.\d+, which has none of/)
  expect(warned.stderr).toContain(" service restart")

  expect((await lab.run(["service", "restart"], { binary: ours })).code).toBe(0)
  const quiet = await lab.run(["run", "Hello"], { binary: ours })
  expect(quiet.stdout).toContain("Noted.")
  expect(quiet.stderr).not.toContain("Warning")
})

test("upgrade and uninstall change nothing and say what to do instead", async () => {
  const lab = await ownLab({ serve: false, files: { "~/.cache/opencode/shared.txt": "stock's" } })
  const upgrade = await lab.run(["upgrade"])
  expect(upgrade).toMatchObject({ code: 1, stderr: expect.stringContaining("`git pull` and `npm run build`") })
  const uninstall = await lab.run(["uninstall", "--force"])
  expect(uninstall).toMatchObject({ code: 1, stderr: expect.stringContaining("Nothing was changed") })
  expect(lab.sandbox.read("~/.cache/opencode/shared.txt")).toBe("stock's")
})
