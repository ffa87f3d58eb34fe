import { expect, test } from "vitest"
import { nesting, rules } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { RESULT } from "../facts"
import { finished } from "../sessions"
import { allNotices, allStates } from "./tree"

const relay = `export default {
  id: "relay",
  async setup(ctx) {
    await ctx.session.hook("context", async (event) => {
      const target = /Relay to (ses_\\w+)\\.$/.exec(event.messages.at(-1)?.content?.[0]?.text ?? "")?.[1]
      if (target) await ctx.session.prompt({ sessionID: target, text: "From a plugin." })
    })
  },
}`

const commands = { review: { template: "Review it.", agent: "general", subagent: true } }

const lab = await sharedLab({
  config: [nesting, rules("allow", "subagent_cancel", "subagent_remove"), rules("ask", "shell"), { commands }],
  files: { ".opencode/plugins/relay.js": relay },
})

async function reported(input = { background: true }) {
  const root = await lab.root()
  const child = await finished(root, "First answer.", input)
  await root.rested()
  return { root, child }
}

test("a finished background child that is prompted over HTTP wakes its parent with one notice", async () => {
  const { root, child } = await reported()
  await child.prompt("Once more.")
  await child.finish("Second answer.")
  const [, second, ...more] = await allNotices(root, child)
  expect(second).toMatchObject({ state: "completed", delivered: true, text: expect.stringContaining("Second answer.") })
  expect(second.text).not.toContain("First answer.")
  expect(more).toEqual([])
  expect(root.requests().at(-1).news).toContain("Second answer.")
})

test("a finished background child that a plugin prompts wakes its parent with one notice", async () => {
  const { root, child } = await reported()
  await (await lab.root()).prompt(`Relay to ${child.id}.`)
  expect((await child.finish("Second answer.")).request.news).toContain("From a plugin.")
  expect(await allStates(root, child)).toEqual(["completed", "completed"])
})

test("a foreground child that is prompted from outside leaves its notice for the parent's next turn", async () => {
  const { root, child } = await reported({})
  const steps = root.requests().length
  await child.prompt("Once more.")
  await child.finish("Second answer.")
  expect(await allNotices(root, child)).toMatchObject([{ state: "completed", delivered: false }])
  expect(root.requests().length).toBe(steps)

  const step = root.step()
  await root.prompt("Any news?")
  expect((await step).request.text).toContain("Second answer.")
})

test("the last launch decides whether a run from outside wakes the parent", async () => {
  const { root, child } = await reported()
  const again = await root.spawn({ sessionID: child.id })
  await child.finish("In the foreground.")
  expect((await again.result).text).toContain("In the foreground.")
  await child.prompt("Once more.")
  await child.finish("From outside.")
  expect((await allNotices(root, child)).map((notice) => notice.delivered)).toEqual([true, false])
})

test("a run from outside that fails, or that the user interrupts, is reported too", async () => {
  const { root, child } = await reported()
  await child.prompt("Once more.")
  ;(await child.step()).fail(401)
  await root.notice(child, { nth: 2 })
  await child.prompt("And again.")
  await child.step()
  await child.interrupt()
  expect(await allStates(root, child)).toEqual(["completed", "error", "cancelled"])
})

test("compacting a child is no work to report", async () => {
  const { root, child } = await reported()
  await child.compact()
  expect(await allStates(root, child)).toEqual(["completed"])
})

test("a child that a command starts reports once", async () => {
  const root = await lab.root()
  await lab.http.post(`/session/${root.id}/command`, { name: "review", text: "" })
  const [child] = await lab.until("the child", () => root.children().then((all) => all.length && all))
  await child.finish("Reviewed.")
  expect(await allNotices(root, child)).toMatchObject([{ delivered: true, text: expect.stringContaining("Reviewed.") }])
})

test("a foreground child that the user moves to the background reports once", async () => {
  const root = await lab.root()
  const child = await root.spawn()
  const step = await child.step()
  await lab.http.post(`/session/${root.id}/background`)
  await child.result
  step.text("Done later.").end()
  expect(await allNotices(root, child)).toMatchObject([{ state: "completed", delivered: true }])
})

test("interrupting a parent ends its foreground child, and no notice wakes the parent again", async () => {
  const root = await lab.root()
  const child = await root.spawn()
  await child.step()
  await root.interrupt()
  await root.notice(child)
  expect(await allNotices(root, child)).toMatchObject([{ state: "cancelled", delivered: false }])
})

test("a result survives a reload of the location, and a move of the parent", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  const step = await child.step()
  lab.sandbox.write("elsewhere/notes.txt", "")
  await lab.http.post(`/session/${root.id}/move`, { directory: `${lab.sandbox.project}/elsewhere` })
  await root.event("session.moved")
  await lab.http.post("/location/reload")
  step.text("Still here.").end()
  expect(await allNotices(root, child)).toMatchObject([{ state: "completed", delivered: true }])
})

test("a steered prompt shares its run's result", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  const step = await child.step()
  await root.call("subagent_send", { sessionID: child.id, prompt: "Also check the docs." })
  await child.prompt("And the tests.", { delivery: "steer" })
  step.text("The code is fine.").end()
  await child.finish("So are the docs and the tests.")
  const notices = await allNotices(root, child)
  expect(notices).toHaveLength(1)
  expect(notices[0].text).toMatch(/The code is fine\.\s+So are the docs and the tests\./)
})

test("a run that is replaced by an interrupt has no result, and the next has the answers that it finished", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  const first = await child.step()
  await root.call("subagent_send", { sessionID: child.id, prompt: "Then the tests.", delivery: "queue" })
  first.text("The code is fine.").end()
  await (await child.step()).text("Stuck").received()
  await root.call("subagent_send", { sessionID: child.id, prompt: "Start again.", delivery: "interrupt" })
  await child.finish("Unstuck.")
  expect(await allStates(root, child)).toEqual(["completed"])
  expect((await root.notice(child)).text).toMatch(/>\sThe code is fine\.\s+Unstuck\.\s</)
})

test.each(["subagent_send", "subagent"])(
  "no answer is lost or doubled when a follow-up by %s lands just as the child ends",
  async (tool) => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    const followUp = { sessionID: child.id, agent: "general", description: "Again", prompt: "Again.", background: true }
    const answers = Array.from({ length: 12 }, (_, round) => `Answer ${round}.`)
    root.hold()
    await root.prompt("Keep it busy.")
    for (const [round, answer] of answers.entries()) {
      const [ending, turn] = await Promise.all([child.step(), root.step()])
      // Each round shifts the two against each other a little more.
      setTimeout(() => ending.text(answer).end(), round * 2)
      await root.call(tool, followUp, turn)
    }
    const turn = await root.step()
    root.respond()
    turn.text("Done.").end()
    await child.finish("The last answer.")
    const notices = await allNotices(root, child)
    expect(notices.flatMap((notice) => notice.text.match(/Answer \d+\./g) ?? [])).toEqual(answers)
    expect(notices.length).toBe(child.events("session.execution.succeeded").length)
  },
)

test("a cancel tells neither its caller nor a stopped session", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true, agent: "manager" })
  const grandchild = await child.spawn({ background: true })
  await grandchild.step()
  await root.call("subagent_cancel", { sessionID: child.id })
  expect([await allNotices(root, child), await allNotices(child, grandchild)]).toEqual([[], []])
})

test.each(["subagent_cancel", "subagent_remove"])(
  "a parent that survives a %s gets one cancelled result",
  async (tool) => {
    const root = await lab.root()
    const child = await root.spawn({ background: true, agent: "manager" })
    const grandchild = await child.spawn({ background: true })
    await child.finish("I delegated it.")
    await root.call(tool, { sessionID: grandchild.id })
    expect((await child.finish("It was cancelled.")).request.news).toContain('state="cancelled"')
    expect(await allStates(child, grandchild)).toEqual(["cancelled"])
  },
)

test("a parent that is blocked on the cancelled session gets that as its call's result, and no notice", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true, agent: "manager" })
  const grandchild = await child.spawn()
  await grandchild.step()
  await root.call("subagent_cancel", { sessionID: grandchild.id })
  expect(await grandchild.result).toMatchObject({ error: true, text: expect.stringContaining("cancelled") })
  await child.finish()
  expect(await allNotices(child, grandchild)).toEqual([])
})

test("a child whose ask the user rejects reports that once, and not again with its next result", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  ;(await child.step()).call("shell", { command: "echo hello" }).end()
  await (await child.ask()).reject()
  await child.reaches("idle")
  expect(await allNotices(root, child)).toMatchObject([
    { state: "cancelled", text: expect.stringMatching(RESULT.rejectedByUser) },
  ])

  await root.call("subagent_send", { sessionID: child.id, prompt: "Answer without it." })
  await child.finish("Hello.")
  expect((await root.notice(child, { nth: 2 })).text).toMatch(/">\nHello\.\n<\/subagent>$/)
})

test("a child that the user deletes while it runs reports once", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  await child.step()
  await child.remove()
  await root.notice(child)
  const notices = await allNotices(root, child)
  expect(notices).toMatchObject([{ state: "cancelled" }])
  expect(notices[0].text).toMatch(RESULT.maybeDeleted)
})
