import { expect, test } from "vitest"
import { nesting, stallAfter } from "#lab/config"
import { ownLab } from "#lab/vitest"
import { checkpointed, hung, saved, work } from "./crash"
import { allNotices, allStates, reaches } from "./tree"

test.each(["kill", "stop"])(
  "after a %s the service resumes a child, a grandchild and a fork, and each reports once",
  async (end) => {
    const lab = await ownLab({ service: true, config: nesting })
    const root = await lab.root()
    const child = await hung(root)
    const manager = await root.spawn({ background: true, agent: "manager" })
    const grandchild = await hung(manager)
    await manager.finish("I delegated it.")
    const fork = await root.launch("subagent_fork", { sessionID: child.id, prompt: "Go on.", background: true })
    await fork.step()
    await root.notice(manager)
    await root.idle()
    // A server that is asked to stop saves what it holds.
    if (end === "kill") await Promise.all([saved(lab, child), saved(lab, grandchild)])
    await lab.server[end]()
    await lab.restart()

    for (const each of [child, grandchild, fork]) await each.finish("Resumed.")
    await manager.finish("It is in.")
    expect(await allStates(root, child)).toEqual(["completed"])
    expect(await allStates(root, fork)).toEqual(["completed"])
    expect(await allStates(manager, grandchild)).toEqual(["completed"])
    expect(await allStates(root, manager)).toEqual(["completed", "completed"])
    for (const each of [child, grandchild])
      expect((await root.call("session_messages", { sessionID: each.id })).text).toMatch(work(each))
  },
)

test("a resumed child is shown what it had streamed, and an answer that the crash split arrives whole", async () => {
  const lab = await ownLab({ service: true })
  const root = await lab.root()
  const child = await hung(root)
  const answering = await root.spawn({ background: true })
  ;(await answering.step()).text("One, two, ")
  await Promise.all([saved(lab, child), checkpointed(lab, "One, two, ")])
  await lab.restart()
  expect((await child.step()).request.text).toMatch(work(child))
  await answering.finish("three.")
  expect((await root.notice(answering)).text).toContain("\nOne, two, three.\n")
})

test("a run from outside is resumed and reported, and a resumed child can stall", async () => {
  const lab = await ownLab({ service: true })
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

test("a foreground child's parent is resumed, and finds the child", async () => {
  const lab = await ownLab({ service: true })
  const root = await lab.root()
  const child = await hung(root, {})
  await saved(lab, child)
  root.hold()
  await lab.restart()

  expect((await root.call("session_status")).text).toContain(child.id)
  expect((await root.call("session_messages", { sessionID: child.id })).text).toMatch(work(child))
  await root.call("subagent_send", { sessionID: child.id, prompt: "Go on." })
  await child.finish()
  await reaches(child, "idle")
  expect((await root.notices(child)).map((notice) => notice.state)).toEqual(["completed"])
  expect((await child.record()).outcome).toBe("succeeded")
})
