import { expect, test } from "vitest"
import { nesting, stallAfter } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { checkpointed, halfWritten, saved, work } from "./crash"
import { allNotices, allStates } from "./tree"

const lab = await sharedLab({ service: true, config: nesting })

async function family() {
  const root = await lab.root()
  const child = await halfWritten(root)
  const manager = await root.spawn({ background: true, agent: "manager" })
  const grandchild = await halfWritten(manager)
  await manager.finish("I delegated it.")
  const fork = await root.launch("subagent_fork", { sessionID: child.id, prompt: "Go on.", background: true })
  await fork.step()
  await root.idle()
  return { root, child, manager, grandchild, fork }
}

async function eachReportsOnce({ root, child, manager, grandchild, fork }) {
  manager.respond((step) => step.text("It is in.").end())
  for (const each of [child, grandchild]) expect((await each.finish("Resumed.")).request.text).toMatch(work(each))
  await fork.finish("Resumed.")
  expect(await allStates(root, child)).toEqual(["completed"])
  expect(await allStates(root, fork)).toEqual(["completed"])
  expect(await allStates(manager, grandchild)).toEqual(["completed"])
  expect(await allStates(root, manager)).toEqual(["completed"])
  for (const each of [child, grandchild])
    expect((await root.call("session_messages", { sessionID: each.id })).text).toMatch(work(each))
}

// One crash for all but the last two tests: each has a tree of its own in it.
const killed = await family()
const [asking, blocked] = [await lab.root(), await lab.root()]
const answering = await asking.spawn({ background: true })
;(await answering.step()).text("One, two, ")
const foreground = await halfWritten(blocked, { background: false })
for (const child of [killed.child, killed.grandchild, foreground]) await saved(lab, child)
await checkpointed(lab, "One, two, ")
blocked.hold()
await lab.restart()

test("after a kill the service resumes a child, a grandchild and a fork with their work, and each reports once", () =>
  eachReportsOnce(killed))

test("an answer that the crash split arrives whole", async () => {
  await answering.finish("three.")
  expect((await asking.notice(answering)).text).toContain("\nOne, two, three.\n")
})

test("a foreground child's parent is resumed, and finds the child", async () => {
  expect((await blocked.call("session_status")).text).toContain(foreground.id)
  expect((await blocked.call("session_messages", { sessionID: foreground.id })).text).toMatch(work(foreground))
  await blocked.call("subagent_send", { sessionID: foreground.id, prompt: "Go on." })
  await foreground.finish()
  expect((await foreground.reaches("idle")).outcome).toBe("succeeded")
  await blocked.notice(foreground)
  await blocked.interrupt()
  expect(await allStates(blocked, foreground)).toEqual(["completed"])
})

test("a service that is asked to stop saves what it holds, and resumes as after a kill", async () => {
  const stopped = await family()
  await lab.server.stop()
  await lab.restart()
  await eachReportsOnce(stopped)
})

test("a run from outside is resumed and reported, and a resumed child can stall", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  await child.finish()
  await allNotices(root, child)
  await child.prompt("Once more.")
  await child.step()
  await lab.restart({ config: stallAfter("300 millis") })

  await root.notice(child, { state: "stalled" })
  await child.finish("Resumed.")
  expect(await allStates(root, child)).toEqual(["completed", "stalled", "completed"])
})
