import { expect, test } from "vitest"
import { nesting } from "#lab/config"
import { sql } from "#lab/store"
import { sharedLab } from "#lab/vitest"
import { emitter } from "../plugins/rpc"
import { asking, lineage, phases, stateChanges, settled, statuses } from "./stream"

// Its event has a field that cannot be read. Stock never reads it, because it is not enumerable.
const unreadable = `Object.defineProperty({ news: 1 }, "sessionID", { get() { throw new Error("unreadable field") } })`
const awkward = emitter("awkward", unreadable)

const lab = await sharedLab({ config: [nesting, asking], files: { ".opencode/plugins/awkward.js": awkward } })

const logged = (text) => lab.poll(`"${text}" in the log`, () => lab.sandbox.log().includes(text))

test("an event that our listeners fail on is logged, and goes out as on stock", async () => {
  expect(await lab.http.rpc("awkward", "emit", {})).toBe("sent")
  expect((await lab.events.until((event) => event.type === "rpc.awkward.news")).data).toEqual({ news: 1 })
  await logged("unreadable field")
  const root = await lab.root()
  await root.call("shell", { command: "true" })
  await settled(root)
  expect(statuses(root)).toEqual(["busy", "idle"])
})

test("while our own records cannot be written, a run still ends, reports and is announced", async () => {
  const root = await lab.root()
  const failing = `when new.key like 'plugin:%' begin select raise(abort, 'the disk is full'); end`
  sql(lab, `create trigger failing before insert on kv ${failing}`)
  const child = await root.spawn({ background: true })
  await child.finish("The answer.")
  expect((await root.notice(child)).text).toContain("The answer.")
  await settled(root, child)
  sql(lab, "drop trigger failing")

  await logged("the disk is full")
  expect(statuses(child)).toEqual(["busy", "idle"])
  expect(stateChanges(child)).toMatchObject([{ state: "running" }, { state: "idle", outcome: "succeeded" }])
  expect(phases(root)).toEqual(["working", "idle"])
  expect(lab.events.all.filter((event) => event.data.childSessionID === child.id)).toHaveLength(1)
})

test("after a crash the snapshot tells a cut run from a rejected ask, and later events start from it", async () => {
  const root = await lab.root()
  const rejected = await root.spawn({ background: true })
  rejected.call("write", { path: "refused.txt", content: "" })
  await (await rejected.ask()).reject()
  await settled(root)
  const child = await root.spawn({ agent: "manager", background: true })
  const grandchild = await child.spawn({ background: true })
  grandchild.call("write", { path: "open.txt", content: "" })
  await grandchild.ask()
  await lab.restart()

  expect(await grandchild.snapshot()).toMatchObject({
    tree: { rootSessionID: root.id, state: "idle", active: 0, needsInput: [] },
    sessions: [{ state: "idle", outcome: "interrupted" }, { state: "claimed" }, { state: "claimed" }],
  })
  const seen = [stateChanges(child).length, stateChanges(grandchild).length]
  await grandchild.prompt("Go on.")
  await grandchild.finish()
  await child.finish()
  await child.reaches("idle")
  const revived = [
    { previous: "claimed", state: "running" },
    { previous: "running", state: "idle", outcome: "succeeded" },
  ]
  expect(stateChanges(child).slice(seen[0])).toMatchObject(revived)
  expect(stateChanges(grandchild).slice(seen[1])).toMatchObject(revived)
  expect(grandchild.events().at(-1).metadata.lineage).toEqual(lineage(grandchild, child, root))
})
