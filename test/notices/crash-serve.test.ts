import { expect, test } from "vitest"
import { nesting, rules } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { CALL, inLine, inOrder } from "../facts"
import { halfWritten, saved, work } from "./crash"
import { allNotices, allStates } from "./tree"

const lab = await sharedLab({ config: [nesting, rules("allow", "subagent_cancel", "subagent_remove")] })

// One crash for all: each test has a tree of its own in it.
const tree = async (input) => {
  const root = await lab.root()
  return { root, child: await halfWritten(root, input) }
}
const trees = {
  read: await tree(),
  fork: await tree(),
  send: await tree(),
  subagent: await tree(),
  prompt: await tree(),
  cancel: await tree(),
  remove: await tree(),
  foreground: await tree({ background: false }),
}
const top = await lab.root()
const manager = await top.spawn({ background: true, agent: "manager" })
const grandchild = await halfWritten(manager)
await manager.finish("I delegated it.")
for (const child of [grandchild, ...Object.values(trees).map(({ child }) => child)]) await saved(lab, child)
await lab.restart()

test("after a SIGKILL the orphan is claimed, and what it had streamed is readable", async () => {
  const { root, child } = trees.read
  const status = JSON.parse((await root.call("session_status", { sessionID: child.id })).text)
  expect(status.state).toBe("claimed")
  expect(status.outcome).toBeUndefined()
  expect((await root.call("session_messages", { sessionID: child.id })).text).toMatch(work(child))
  expect(await allNotices(root, child)).toEqual([])
})

test("a fork of the orphan gets its text and its half-written input", async () => {
  const { root, child } = trees.fork
  const fork = await root.launch("subagent_fork", { sessionID: child.id, prompt: "Finish it." })
  expect((await fork.finish("Finished.")).request.text).toMatch(work(child))
  expect((await fork.result).text).toContain("Finished.")
  expect((await child.record()).state).toBe("claimed")
})

test("a follow-up revives the orphan with what it had written, and it reports once", async () => {
  const { root, child } = trees.send
  expect((await root.call("subagent_send", { sessionID: child.id, prompt: "Go on." })).error).toBe(false)
  expect((await child.finish("Finished.")).request.text).toMatch(work(child))
  expect(await allStates(root, child)).toEqual(["completed"])
  expect(await child.record()).toMatchObject({ state: "idle", outcome: "succeeded" })
})

test("`subagent` and a prompt over HTTP revive an orphan, and its cut step stays readable", async () => {
  await trees.subagent.root.spawn({ sessionID: trees.subagent.child.id, background: true })
  await trees.prompt.child.prompt("Go on.")
  for (const { root, child } of [trees.subagent, trees.prompt]) {
    await child.finish("Finished.")
    expect(await allNotices(root, child)).toMatchObject([
      {
        state: "completed",
        delivered: true,
        text: expect.stringMatching(inOrder("\nFinished.", inLine("out.md", CALL.cut))),
      },
    ])
    expect((await root.call("session_messages", { sessionID: child.id })).text).toMatch(work(child))
  }
})

test("a cancel releases the orphan, which stays readable", async () => {
  const { root, child } = trees.cancel
  expect((await root.call("subagent_cancel", { sessionID: child.id })).error).toBe(false)
  expect(await child.record()).toMatchObject({ state: "idle", outcome: "interrupted" })
  expect((await root.call("session_messages", { sessionID: child.id })).text).toMatch(work(child))
})

test("a remove deletes the orphan", async () => {
  const { root, child } = trees.remove
  await root.call("subagent_remove", { sessionID: child.id })
  expect(await root.children()).toEqual([])
})

test("a parent that was blocked on the orphan finds it by its status", async () => {
  const { root, child } = trees.foreground
  const status = JSON.parse((await root.call("session_status")).text)
  expect(status).toMatchObject({ sessionID: child.id, state: "claimed" })
  await root.call("subagent_send", { sessionID: child.id, prompt: "Go on." })
  await child.finish()
  expect(await allStates(root, child)).toEqual(["completed"])
})

test("an orphaned grandchild is claimed, and readable from the root", async () => {
  expect((await grandchild.record()).state).toBe("claimed")
  expect((await top.call("session_messages", { sessionID: grandchild.id })).text).toMatch(work(grandchild))
  await top.call("subagent_cancel", { sessionID: manager.id })
  expect(await grandchild.record()).toMatchObject({ state: "idle", outcome: "interrupted" })
})

test("a service that starts later resumes the untouched orphan, and none that was revived or cancelled", async () => {
  const revived = [trees.send, trees.subagent, trees.prompt, trees.foreground]
  const done = [...revived.map(({ child }) => child), trees.cancel.child, grandchild, manager]
  const steps = () => done.map((child) => child.requests().length)
  const before = steps()
  await lab.restart({ service: true })
  for (const { root, child } of [trees.read, trees.fork]) {
    await child.finish("Resumed.")
    await root.notice(child)
    expect(await allStates(root, child)).toEqual(["completed"])
  }
  for (const { root, child } of revived) expect(await allStates(root, child)).toEqual(["completed"])
  expect(await allStates(trees.cancel.root, trees.cancel.child)).toEqual([])
  expect(steps()).toEqual(before)
})
