import fs from "node:fs"
import { expect, test } from "vitest"
import { nesting, rules } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { edit, project, rpc, three, write } from "./support"

const lab = await sharedLab({ config: nesting })
const copies = (child) => lab.sandbox.path(`~/.local/share/opencode/subagent-changes/${child.id}`)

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
  return { manager, worker, files: () => ["f.txt", "work.log"].map(place.read) }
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
