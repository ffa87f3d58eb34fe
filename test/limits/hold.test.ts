import { expect, test } from "vitest"
import { ownLab, sharedLab } from "#lab/vitest"
import { hung } from "../sessions"
import { base, rootUnder, runEnds, task } from "./support"

const lab = await sharedLab({ config: base })

/** A root that has launched a background child and ended its turn. */
async function holding(input = {}) {
  const root = (await lab.root()).hold()
  await root.prompt("Delegate.")
  const child = await hung(root, input)
  await answer(root, "Launched.")
  return { root, child }
}

async function answer(session, text) {
  const step = await session.step()
  const since = lab.events.mark()
  step.text(text).end()
  await session.event((event) => event.type === "session.step.ended" && event.data.finish === "stop", { since })
  return step.request
}

test("a parent's run stays open for a background child, answers the user meanwhile, and is one run", async () => {
  const { root, child } = await holding()
  await root.prompt("Still there?")
  expect((await answer(root, "Yes.")).news).toContain("Still there?")

  child.hanging.text("Found it.").end()
  expect((await answer(root, "It found it.")).news).toContain("Found it.")
  await root.rested()
  await root.ended()
  expect(root.events("session.execution.started")).toHaveLength(1)
  expect(runEnds(root).map((event) => event.type)).toEqual(["session.execution.succeeded"])
  expect(root.requests()).toHaveLength(4)
})

test("a middle session is held too, so the root gets one result when the whole tree has ended", async () => {
  const { root, child: middle } = await holding({ agent: "manager" })
  middle.hanging.call("subagent", task("Look.", { background: true })).end()
  await answer(middle, "Delegated.")
  await middle.reaches("waiting")
  const [leaf] = await middle.children()
  await leaf.finish("Seen.")
  await answer(middle, "The leaf has seen it.")
  await answer(root, "Done.")
  await root.rested()
  await root.ended()

  expect(await root.notices()).toMatchObject([{ state: "completed", text: expect.stringContaining("has seen it") }])
  expect([runEnds(root).length, runEnds(middle).length]).toEqual([1, 1])
})

test("a child's background shell does not hold the root, since it may never end", async () => {
  const { root, child } = await holding()
  child.hanging.call("shell", { command: "sleep 600", background: true }).end()
  await child.finish("The server is up.")
  await root.finish()
  expect(await child.record()).toMatchObject({ state: "waiting" })
})

test("Esc ends the held run, and a background child goes on and reports as it would have", async () => {
  const { root, child } = await holding()
  await root.interrupt()
  await root.ended()
  root.respond()
  child.hanging.text("Found it.").end()
  expect(await root.notice(child)).toMatchObject({ state: "completed" })
})

test("deleting the last child ends the held run", async () => {
  const { root, child } = await holding()
  root.respond()
  await child.remove()
  await root.ended()
  expect(runEnds(root).map((event) => event.type)).toEqual(["session.execution.succeeded"])
})

test("with hold_parent off, a root's run ends with its turn, and the result starts another", async () => {
  const root = await rootUnder(lab, { hold_parent: false })
  const child = await hung(root)
  await root.ended()
  child.hanging.text("Found it.").end()
  await root.notice(child)
  await root.rested()
  expect(root.events("session.execution.started")).toHaveLength(2)
})

test("a headless run waits for a background child, and prints what the parent makes of its result", async () => {
  const own = await ownLab({ serve: false })
  const ran = own.run(["run", "--standalone", "Delegate."])
  const next = (ofChild) => own.model.take((request) => Boolean(request.parentID) === ofChild)
  ;(await next(false)).call("subagent", task("Count.", { background: true })).end()
  await (await next(false)).text("Launched.").end().closed
  ;(await next(true)).text("The answer is 42.").end()
  const last = await next(false)
  last.text("The child says 42.").end()
  expect(last.request.news).toContain("The answer is 42.")
  expect(await ran).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("The child says 42."),
  })
})
