import { expect, test } from "vitest"
import { rules, stallAfter } from "#lab/config"
import { ownLab, sharedLab } from "#lab/vitest"
import { ADVICE, inLine, inOrder, REMINDER } from "../facts"
import { finished, hung } from "../sessions"
import { base, busy, dollars, launchAll, reconfigure, rootUnder, supervision, task, turn } from "./support"

const lab = await sharedLab({ config: base })

const under = (limits, ...more) => rootUnder(lab, { limits }, ...more)
const stoppedAt = (cause) => ({
  state: "idle",
  outcome: "interrupted",
  ending: { reason: "limit", by: "policy", cause },
})
const warned = (child) => child.requests().map((request) => REMINDER.nearLimit.test(request.news))

async function spend(child, amount) {
  busy(await child.step(), dollars(amount))
}

test("at `steps` a child is stopped after a warning, and can then be read, forked and continued", async () => {
  const root = await under({ steps: 4 })
  const child = await root.spawn({ background: true })
  child.respond((step) => busy(step.text(`Finding ${child.requests().length}.`)))
  const notice = await root.notice(child)
  await root.rested()

  expect(notice).toMatchObject({
    state: "cancelled",
    text: expect.stringMatching(/limits\.steps[^]*Finding 1[^]*Finding 4/),
  })
  expect(await root.notices()).toHaveLength(1)
  expect(warned(child)).toEqual([false, false, true, false])
  expect(child.requests()[3].text).toMatch(REMINDER.stepsLeft(2))
  expect(await child.record()).toMatchObject(stoppedAt("steps"))

  expect((await root.call("session_messages", { sessionID: child.id })).text).toContain("Finding 4.")
  const fork = await root.launch("subagent_fork", { sessionID: child.id, prompt: "Sum up." })
  expect((await fork.finish()).request.text).toContain("Finding 4.")
  await fork.result
  await root.call("subagent_send", { sessionID: child.id, prompt: "Go on." })
  await root.notice(child, { nth: 2 })
  expect(child.requests()).toHaveLength(8)
})

test("an answer in the last step is an answer, and a warning costs no step", async () => {
  const root = await under({ steps: 2, cost: 1 })
  const child = await root.spawn()
  await spend(child, 0.1)
  ;(await child.step()).text("In time.").end(dollars(5))
  expect(await child.result).toMatchObject({ error: false, text: expect.stringContaining("In time.") })
  await root.rested()
  expect([child.requests().length, await child.inbox()]).toEqual([2, []])
})

test("at `cost` a foreground call returns the limit's name and what the child had written", async () => {
  const root = await under({ cost: 1 })
  const child = await root.spawn()
  child.respond((step) => busy(step.text("A lead."), dollars(0.1)))
  expect((await child.result).text).toMatch(/limits\.cost[^]*A lead\./)
  await root.rested()
  expect(warned(child).indexOf(true)).toBe(8)
  expect(await child.record()).toMatchObject({ ...stoppedAt("cost"), cost: expect.closeTo(1) })
  expect(await root.notices()).toEqual([])
})

test("at `duration` a step that never ends is stopped with its subtree, and its text is in the result", async () => {
  const root = await under({ duration: "1 hour" })
  const middle = await hung(root, { agent: "manager" })
  const [leaf] = await launchAll(lab, middle, middle.hanging, ["Leaf"])
  const below = await leaf.step()
  const step = await middle.step()
  await reconfigure(lab, root, { limits: { duration: "5s" } })
  await middle.prompt("From now on.")
  busy(step)
  const endless = (await middle.step()).text("Half a thought")

  expect((await root.notice(middle)).text).toMatch(/limits\.duration[^]*Half a thought/)
  await Promise.all([endless.closed, below.closed])
  expect(await root.rested()).toMatchObject([stoppedAt("duration"), stoppedAt("duration")])
  expect(await root.notices()).toHaveLength(1)
})

test("time in an ask or in the queue does not count, nor does waiting for a child that is there", async () => {
  const limits = { duration: "6s", running: 1 }
  const root = await under(limits, rules("ask", "edit"))
  const middle = await hung(root, { agent: "manager" })
  const [leaf] = await launchAll(lab, middle, middle.hanging, ["Leaf"], {})
  ;(await leaf.step()).call("write", { path: "a.txt", content: "a" }).end()
  const ask = await leaf.ask()
  const waiting = await root.spawn({ background: true })

  // Another tree's child, which starts later, shows that the whole duration has passed.
  const other = await lab.root({ location: (await root.info()).location })
  await other.notice(await hung(other), { state: "cancelled" })
  for (const session of [middle, leaf, waiting]) session.respond((step) => step.text("Done.").end())
  await ask.allow()
  expect((await root.rested()).map((record) => record.outcome)).toEqual(Array(3).fill("succeeded"))
})

test("a task goes on counting when its child's result wakes it, and a person's prompt starts another", async () => {
  const root = await under({ steps: 3 })
  const middle = await hung(root, { agent: "manager" })
  const [leaf] = await launchAll(lab, middle, middle.hanging, ["Leaf"])
  await middle.finish("Delegated.")
  middle.respond(busy)
  await leaf.finish()
  await root.notice(middle, { state: "cancelled" })
  expect(middle.requests()).toHaveLength(3)

  await middle.prompt("Go on.")
  await root.notice(middle, { state: "cancelled", nth: 2 })
  expect(middle.requests()).toHaveLength(6)
})

test("at `tree_cost` all that run or wait are stopped, and launches are refused until it is raised", async () => {
  const root = await under({ tree_cost: 3, running: 2 })
  const gone = await root.spawn()
  ;(await gone.step()).text("Done.").end(dollars(1))
  await gone.result
  await gone.remove()
  const [spender, bystander] = [await hung(root), await hung(root)]
  const waiting = await root.spawn({ background: true })
  await bystander.hanging.text("Half an answer").received()
  busy(spender.hanging, dollars(1.5))
  await spend(spender, 0.5)

  await root.notice(undefined, { state: "cancelled", nth: 3 })
  expect(await root.rested()).toMatchObject(Array(3).fill(stoppedAt("tree_cost")))
  expect([spender, bystander, waiting].map((child) => child.requests().length)).toEqual([2, 1, 0])
  expect(warned(spender)).toEqual([false, true])
  expect((await root.notice(bystander)).text).toMatch(inOrder("limits.tree_cost", ADVICE.raiseLimit, "Half an answer"))

  const refused = { error: true, text: expect.stringMatching(inLine(/\$3\b/, "limits.tree_cost", /\$3\b/)) }
  expect(await root.call("subagent", task("Go."))).toMatchObject(refused)
  expect(await root.call("subagent_fork", { sessionID: spender.id, prompt: "Go." })).toMatchObject(refused)
  await spender.prompt("Go.")
  await root.notice(spender, { nth: 2 })
  expect(spender.requests()).toHaveLength(2)

  await reconfigure(lab, root, { limits: { tree_cost: 10 } })
  await root.call("subagent_send", { sessionID: waiting.id, prompt: "Go." })
  await waiting.finish()
})

test("a child whose answer passes `tree_cost` has answered", async () => {
  const root = await under({ tree_cost: 1 })
  const child = await hung(root)
  child.hanging.text("Dear, but done.").end(dollars(2))
  expect(await root.notice(child)).toMatchObject({ state: "completed" })
})

test("a restart forgets neither what a task has used, nor what deleted children cost", async () => {
  const own = await ownLab({ service: true, config: [...base, supervision({ limits: { steps: 3, tree_cost: 2 } })] })
  const root = await own.root()
  const gone = await root.spawn()
  ;(await gone.step()).text("Done.").end(dollars(1.5))
  await gone.result
  await gone.remove()
  const child = await root.spawn({ background: true })
  await spend(child, 0)
  await spend(child, 0)
  await child.step()
  await own.restart()

  await spend(child, 0.25)
  expect((await root.notice(child)).text).toContain("limits.steps")
  const last = await root.spawn()
  await spend(last, 0.25)
  expect((await last.result).text).toContain("limits.tree_cost")
})

test("with no settings nothing is queued, stopped, told to finish or tried again", async () => {
  const root = await rootUnder(lab, {}, stallAfter("1 second"))
  const children = await launchAll(
    lab,
    root,
    await turn(root),
    Array.from({ length: 10 }, (_, index) => `Task ${index}`),
  )
  const [dear, broke, silent] = await Promise.all(children.map((child) => child.step()))
  busy(dear, dollars(500))
  broke.fail(402)
  await children[0].finish()
  await children[2].reaches("stalled")
  await root.notice(children[1], { state: "error" })

  expect(silent.open).toBe(true)
  expect(children.map((child) => child.requests().length)).toEqual([2, ...Array(9).fill(1)])
  expect(children.flatMap((child) => child.states())).not.toContain("waiting")
  expect(warned(children[0])).toEqual([false, false])
  await finished(root)
})
