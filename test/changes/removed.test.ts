import fs from "node:fs"
import { expect, test } from "vitest"
import { stock } from "#lab/binary"
import { nesting, rules } from "#lab/config"
import { sql } from "#lab/store"
import { ownLab, sharedLab } from "#lab/vitest"
import { edit, project, rpc, shell, three, write } from "./support"

const lab = await sharedLab({ config: nesting })
const copies = (child, { sandbox } = lab) => sandbox.path(`~/.local/share/opencode/subagent-changes/${child.id}`)
const stored = (child, where = lab) => sql(where, `select value from kv where key like '%${child.id}/%'`)

async function remove(child) {
  expect(fs.existsSync(copies(child)) || (await child.record()).changes).toBeTruthy()
  await rpc(lab, "remove", child, { sessionIDs: [child.id] })
  await lab.poll("its copies to go", () => !fs.existsSync(copies(child)))
}

async function team(input = {}) {
  const place = await project(lab, { "f.txt": three(1, 2, 3), ".gitignore": "*.log\n" })
  const manager = await place.spawn({ agent: "manager", ...input })
  const worker = await manager.spawn({ background: true })
  await edit(worker, "f.txt", "1", "worker")
  await write(worker, "work.log", "x\n")
  await edit(manager, "f.txt", "3", "manager")
  return { place, manager, worker, files: () => ["f.txt", "work.log"].map(place.read) }
}

const [BEFORE, AFTER] = [
  [three(1, 2, 3), undefined],
  [three("worker", 2, "manager"), "x\n"],
]

test("a manager's diff and undo still have the changes of a worker that was removed", async () => {
  const { manager, worker, files } = await team()
  await remove(worker)
  expect((await rpc(lab, "changes", manager)).diff).toContain("+worker")
  await rpc(lab, "undo", manager)
  expect(files()).toEqual(BEFORE)
  await rpc(lab, "apply", manager)
  expect(files()).toEqual(AFTER)
})

test("a manager's apply takes its undo back whole, though a worker was removed in between", async () => {
  const { manager, worker, files } = await team()
  await rpc(lab, "undo", manager)
  await remove(worker)
  expect((await manager.record()).changes.undone).toBe(true)
  await rpc(lab, "apply", manager)
  expect(files()).toEqual(AFTER)
})

test("a worker that was undone alone and removed does not come back with its manager", async () => {
  const { manager, worker, files } = await team()
  await rpc(lab, "undo", worker)
  await remove(worker)
  await rpc(lab, "undo", manager)
  await rpc(lab, "apply", manager)
  expect(files()).toEqual([three(1, 2, "manager"), undefined])
})

test("the removal of a worker brings back no attempt that its manager has discarded", async () => {
  for (const early of [true, false]) {
    const { place, manager, worker, files } = await team()
    await rpc(lab, "undo", manager)
    await rpc(lab, "send", manager, { prompt: "Again." })
    await write(manager, "again.txt", "x\n")
    if (early) {
      await remove(worker)
      expect((await manager.record()).changes).toEqual({ files: 1, added: 1, removed: 0 })
    }
    await rpc(lab, "undo", manager)
    if (!early) await remove(worker)
    await rpc(lab, "apply", manager)
    expect([...files(), place.read("again.txt")]).toEqual([...BEFORE, "x\n"])
  }
})

test("what went with an undone turn comes back whole, though a worker was removed", async () => {
  const { place, manager, worker, files } = await team()
  const { root } = place
  const messageID = (await root.messages()).findLast(({ type }) => type === "user").id
  await lab.http.post(`/session/${root.id}/revert/stage`, { messageID })
  await lab.poll("the undo", async () => (await worker.record()).changes.undone)
  await lab.http.post(`/session/${root.id}/revert/commit`, {})
  await lab.poll("no redo to be left", () => !stored(worker).some(({ value }) => value.includes('"out":"turn"')))
  await remove(worker)
  await rpc(lab, "apply", manager)
  expect(files()).toEqual(AFTER)
})

test("a worker that is deleted in the middle of a command leaves its manager the changes, and nothing else", async () => {
  const { place, manager, worker } = await team()
  shell(worker, "echo x > made.txt; exec sleep 600").catch(() => {})
  await lab.poll("the command", () => place.read("made.txt"))
  await worker.remove()
  await lab.poll("its keys to go", () => stored(worker).length === 0)
  expect((await rpc(lab, "changes", manager)).diff).toContain("made.txt")
  expect(fs.existsSync(copies(worker))).toBe(false)
})

test.each(["after a restart", "without us"])(
  "workers that opencode deletes %s leave their changes too",
  async (when) => {
    const own = await ownLab({ config: nesting })
    const place = await project(own)
    const top = await place.spawn({ agent: "manager" })
    const middle = await top.spawn({ agent: "manager", background: true })
    const worker = await middle.spawn({ background: true })
    await write(worker, "work.txt", "x\n")
    await rpc(own, "cancel", top, { sessionIDs: [top.id, middle.id, worker.id] })

    const load = async () => (await project(own)).spawn()
    await (when === "without us" ? own.restart({ binary: stock() }) : own.restart().then(load))
    await middle.remove()
    if (when === "without us") await own.restart().then(load)
    await own.poll("their keys to go", () => stored(worker, own).length + stored(middle, own).length === 0)
    expect([worker, middle].filter((each) => fs.existsSync(copies(each, own)))).toEqual([])
    expect((await rpc(own, "undo", top)).files).toEqual(["work.txt"])
  },
)

test("a manager's worktree keeps the ignored file that a removed worker wrote", async () => {
  const { manager, worker, files } = await team({ worktree: true })
  await write(worker, "work.log", "later\n")
  await remove(worker)
  await rpc(lab, "apply", manager)
  expect(files()).toEqual([AFTER[0], "later\n"])
})

test.each(["ask", "allow"])(
  "a remove names the unapplied worktree that it deletes, if the rule is %s",
  async (rule) => {
    const { root, spawn } = await project(lab, {}, { config: rules(rule, "subagent_remove") })
    const child = await spawn({ worktree: true })
    await write(child, "work.txt", "x\n")
    const { directory } = (await child.record()).worktree
    const call = root.call("subagent_remove", { sessionID: child.id })
    if (rule === "ask") {
      const ask = await root.ask()
      // These are all that the web client shows.
      expect(ask.request.resources.filter((each) => each.includes("not applied"))).toHaveLength(1)
      expect(ask.request.save).toEqual(["general"])
      await ask.allow()
    }
    expect((await call).text).toContain(directory)
    expect(fs.existsSync(directory)).toBe(false)
  },
)
