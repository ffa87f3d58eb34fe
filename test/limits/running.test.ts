import { expect, onTestFinished, test } from "vitest"
import { stallAfter } from "#lab/config"
import { ownLab, sharedLab } from "#lab/vitest"
import { finished, hung } from "../sessions"
import { base, launchAll, reconfigure, rootUnder, supervision, task, turn } from "./support"

const lab = await sharedLab({ config: base })

const under = (running, ...more) => rootUnder(lab, { limits: { running } }, ...more)
const names = (count) => Array.from({ length: count }, (_, index) => `Task ${index + 1}`)

async function queued(root, input = {}) {
  const child = await root.spawn({ background: true, ...input })
  await child.event("session.inbox.delivered")
  return child
}

/** Answers the oldest of a root's children only while `size` requests are open, and gives the most that ever were. */
function crowd(server, root, total, size) {
  const seen = { open: [], most: 0, left: total }
  server.model.respond((step) => {
    if (!step.request.parentID) return step.text("Noted.").end()
    seen.most = Math.max(seen.most, seen.open.push(step))
    const answer = () => {
      if (seen.open.length === 0 || seen.open.length < Math.min(size, seen.left)) return
      seen.left--
      seen.open.shift().text("Done.").end()
      answer()
    }
    // A moment later, so that a request too many would be seen beside the others.
    void root.info().then(answer)
  })
  return seen
}

test("100 children under a limit of 8 take turns, and none fails", { timeout: 300_000 }, async () => {
  const root = await under(8)
  for (let from = 0; from < 100; from += 10) {
    await launchAll(lab, root, await turn(root), names(100).slice(from, from + 10))
    await root.idle()
  }
  const places = (await root.snapshot()).sessions.flatMap((record) => record.queued ?? [])
  expect(places.toSorted((a, b) => a - b)).toEqual(Array.from({ length: 92 }, (_, index) => index + 1))
  const seen = crowd(lab, root, 100, 8)
  onTestFinished(() => lab.model.respond(undefined))
  for (let left = 90; left >= 0; left -= 10) await lab.until(`${left} children to be left`, () => seen.left <= left)
  const records = await root.rested()

  expect(seen.most).toBe(8)
  expect(records.map((record) => record.outcome)).toEqual(Array(100).fill("succeeded"))
  expect(await root.notices()).toHaveLength(100)
  const trees = lab.events.all.filter(
    ({ type, data }) => type === "rpc.subagent.tree" && data.rootSessionID === root.id,
  )
  expect(Math.max(...trees.map((event) => event.data.active))).toBe(8)
})

test("a queued child is waiting, has its place, is never called stalled, and starts in order", async () => {
  const root = await under(1, stallAfter("1 second"))
  const first = await hung(root)
  const [second, third] = [await queued(root), await queued(root)]
  expect(await second.reaches("waiting")).toMatchObject({ queued: 1 })
  expect(await third.record()).toMatchObject({ state: "waiting", queued: 2 })
  expect((await root.call("session_status", { sessionID: third.id })).text).toContain('"queued":2')
  expect((await root.call("subagent_send", { sessionID: third.id, prompt: "More." })).text).toContain("queue")

  await first.reaches("stalled")
  expect([second.states(), second.requests()]).toEqual([["waiting"], []])
  first.hanging.text("Done.").end()
  await second.step()
  expect(await second.record()).not.toHaveProperty("queued")
  expect(await third.record()).toMatchObject({ state: "waiting", queued: 1 })
  expect(third.requests()).toEqual([])
})

test("a queued child that is cancelled makes no request, gives up its place, and keeps its task", async () => {
  const root = await under(1)
  const first = await hung(root)
  const [second, third] = [await queued(root, { prompt: "Count the sheep." }), await queued(root)]
  expect((await root.call("subagent_cancel", { sessionID: second.id })).error).toBe(false)
  expect(await third.record()).toMatchObject({ queued: 1 })

  await root.call("subagent_send", { sessionID: second.id, prompt: "After all." })
  expect(await second.record()).toMatchObject({ state: "waiting", queued: 2 })
  await first.remove()
  await third.finish()
  expect((await second.finish()).request.text).toMatch(/Count the sheep\.[^]*After all\./)
  expect(second.requests()).toHaveLength(1)
})

test("forks and follow-ups, also a person's, wait their turn, and a restarted step keeps its slot", async () => {
  const root = await under(1)
  const [sent, prompted] = [await finished(root), await finished(root)]
  const holder = await hung(root)
  const fork = await root.launch("subagent_fork", { sessionID: sent.id, prompt: "Again.", background: true })
  await root.call("subagent_send", { sessionID: sent.id, prompt: "More." })
  await prompted.prompt("And you.")
  await prompted.reaches("waiting")
  await root.call("subagent_send", { sessionID: holder.id, prompt: "Start over.", delivery: "interrupt" })

  const line = [fork, sent, prompted]
  expect(await Promise.all(line.map(async (child) => (await child.record()).queued))).toEqual([1, 2, 3])
  for (const child of [holder, ...line]) {
    const step = await child.step()
    expect((await root.snapshot()).tree.active).toBe(1)
    step.text("Done.").end()
  }
  await root.rested()
})

test.each([
  ["in the foreground", false],
  ["with subagent_wait", true],
])("one slot is enough for a session that waits on its child %s", async (_, background) => {
  const root = await under(1)
  const middle = await hung(root, { agent: "manager" })
  const [leaf] = await launchAll(lab, middle, middle.hanging, ["Leaf"], { background })
  if (background) (await middle.step()).call("subagent_wait", {}).end()
  const working = await leaf.step()
  const other = await queued(root)

  working.text("Seen.").end()
  const step = await other.step()
  expect(await middle.reaches("waiting")).toMatchObject({ queued: 1 })
  step.text("Done.").end()
  middle.respond((next) => next.text("All seen.").end())
  expect((await root.notice(middle)).text).toContain("All seen.")
})

test("cancelling a subtree starts none of its queued children", async () => {
  const root = await under(1)
  const middle = await hung(root, { agent: "manager" })
  const leaves = await launchAll(lab, middle, middle.hanging, names(4), {})
  await lab.model.take((request) => request.parentID === middle.id)
  await root.call("subagent_cancel", { sessionID: middle.id })
  await finished(root)
  expect(leaves.flatMap((leaf) => leaf.requests())).toHaveLength(1)
})

test("each root has its own slots, and a raised limit lets the queue move", async () => {
  const root = await under(1)
  await hung(root)
  const second = await queued(root)
  await hung(await lab.root({ location: (await root.info()).location }))

  await reconfigure(lab, root, { limits: { running: 2 } })
  await root.call("session_status")
  await second.finish()
})

test("the limit holds for the children that a service resumes after a crash", async () => {
  const own = await ownLab({ service: true, config: [...base, supervision({ limits: { running: 2 } })] })
  const root = await own.root()
  await launchAll(own, root, await turn(root), names(6))
  await root.idle()
  await own.server.kill()
  await own.poll("the open requests to close", () => own.model.holding.length === 0)
  const seen = crowd(own, { info: () => own.poll("the server", () => root.info().catch(() => {})) }, 6, 2)
  await own.restart()

  await root.notice(undefined, { state: "completed", nth: 6 })
  expect(seen.most).toBe(2)
})

test("a wrong limit refuses every way of starting a child, until it is corrected", async () => {
  const root = await rootUnder(lab, {})
  const child = await finished(root)
  await reconfigure(lab, root, { limits: { runing: 2 } })
  const refused = { error: true, text: expect.stringMatching(/limits\.runing[^]*running\\?": 8/) }
  expect(await root.call("subagent", task("Go."))).toMatchObject(refused)
  expect(await root.call("subagent_send", { sessionID: child.id, prompt: "Go." })).toMatchObject(refused)
  expect(await root.call("subagent_fork", { sessionID: child.id, prompt: "Go." })).toMatchObject(refused)
  await child.prompt("Go.")
  expect((await child.event("session.execution.failed")).data.error.message).toEqual(refused.text)
  expect([await root.children(), child.requests()].map((all) => all.length)).toEqual([1, 1])

  await reconfigure(lab, root, { limits: { running: 2 } })
  expect((await (await finished(root)).result).error).toBe(false)
})
