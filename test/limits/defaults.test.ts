import { randomUUID } from "node:crypto"
import { describe, expect, test } from "vitest"
import { findIn, invent, REPORT, TOTAL } from "#demo/findings"
import { writer } from "#demo/rescue"
import { merge, rescueAfter, rules } from "#lab/config"
import { endpoints, modelOn } from "#lab/protocols"
import { sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { hung, rootWith } from "../sessions"
import { busy } from "./support"

const lab = await sharedLab()

const STREAMING = ["chat", "anthropic", "responses"]

/** A root in a project of its own, whose only setting of ours is a short time-out. */
async function project(timeout = "1 second", ...more) {
  const directory = randomUUID().slice(0, 8)
  const root = await rootWith(lab, directory, merge(rescueAfter(timeout), ...more))
  return { root, written: () => findIn(lab.sandbox.read(`${directory}/${REPORT}`) ?? "") }
}

const chatSettings = (settings) => ({ providers: { [endpoints.chat.provider.id]: { settings } } })
const rescues = async (child) =>
  (await child.messages()).filter(({ description }) => description?.startsWith("restarted")).length
const times = (text, part) => text.split(part).length - 1

describe.concurrent("a hang in the middle of a file", () => {
  test.each(STREAMING)("on %s is mended, and the parent hears only of the result", async (protocol) => {
    const { root, written } = await project()
    const findings = invent()
    const child = await root.spawn({ background: true, model: modelOn(protocol) })
    const turns = root.requests().length
    startFile((await child.step()).mute(), REPORT).lines(findings)
    child.respond(writer())
    await root.notice(child)
    await root.rested()

    expect(written()).toEqual(findings)
    expect(await root.notices()).toMatchObject([{ state: "completed" }])
    expect(root.requests()).toHaveLength(turns + 1)
    expect(child.states()).not.toContain("stalled")
  })

  test("is left to the copy, if the child has been forked", async () => {
    const { root } = await project("3 seconds")
    const child = await hung(root)
    const file = startFile(child.hanging, REPORT).lines(["The first finding"])
    const alive = setInterval(() => file.lines(["Another"]), 200)
    const copy = await root
      .launch("subagent_fork", { sessionID: child.id, prompt: "Finish it.", background: true })
      .finally(() => clearInterval(alive))
    await copy.finish()
    expect((await root.notice(child)).state).toBe("stalled")
    expect([child.requests().length, child.hanging.open]).toEqual([1, true])

    // The copy took over one task, and not the next.
    await child.interrupt()
    await child.idle()
    await child.prompt("Something else.")
    ;(await child.step()).text("Half ")
    await child.finish("an answer.")
    expect(await rescues(child)).toBe(1)
  })
})

describe.concurrent("when opencode itself goes on after a cut call", () => {
  const cuts = {
    reset: (step) => step.cut(),
    overloaded: async (step) => (await step.received()).endWithError(529),
    "out of tokens": (step) => step.end({ finish: "length" }),
  }
  const cases = STREAMING.flatMap((protocol) => Object.keys(cuts).map((cut) => [cut, protocol]))

  async function expectDraftOnce(child, findings) {
    const next = await child.step()
    expect(findIn(next.request.news)).toEqual(findings)
    busy(next)
    const later = await child.finish()
    expect([next, later].map(({ request }) => times(request.text, findings.at(-1)))).toEqual([1, 1])
  }

  test.each(cases)("that was %s on %s, each later request has the draft once", async (cut, protocol) => {
    const child = await hung(await lab.root(), { model: modelOn(protocol) })
    const findings = invent()
    startFile(child.hanging, REPORT).lines(findings)
    await cuts[cut](child.hanging)
    await expectDraftOnce(child, findings)
  })

  test("that timed out, each later request has the draft once", async () => {
    const { root } = await project("1 hour", chatSettings({ chunkTimeout: 3000 }))
    const child = await hung(root)
    const findings = invent()
    startFile(child.hanging, REPORT).lines(findings)
    await expectDraftOnce(child, findings)
  })

  test("a retry that is cut sooner adds no second copy", async () => {
    const child = await hung(await lab.root())
    const findings = invent()
    startFile(child.hanging, REPORT).lines(findings)
    await child.hanging.cut()
    const retry = await child.step()
    startFile(retry, REPORT).lines(findings.slice(0, 5))
    await retry.cut()
    const { request } = await child.finish()
    expect([findIn(request.text).length, times(request.text, findings[0])]).toEqual([TOTAL, 1])
  })

  test.each([
    ["a person's prompt", (_, child) => child.prompt("Go on.")],
    ["opencode's own subagent tool", (root, child) => root.spawn({ sessionID: child.id, background: true })],
  ])("in a later run, after %s, the child has its draft", async (_, resume) => {
    const root = await lab.root()
    const child = await hung(root)
    const findings = invent()
    startFile(child.hanging, REPORT).lines(findings)
    await child.hanging.received()
    await lab.poll("the draft", async () => {
      const { parts } = await lab.http.rpc("subagent", "recover", { sessionID: child.id })
      return findIn(parts.at(0)?.content ?? "").length === TOTAL
    })
    await child.interrupt()
    await root.rested()
    await resume(root, child)
    await expectDraftOnce(child, findings)
  })
})

describe.concurrent("a silence that may be work", () => {
  const silences = {
    "before the first token": ["chat", () => {}],
    "behind keep-alives": ["anthropic", (step) => step.text("Let me think. ")],
    "in a thought": ["responses", (step) => step.reasoning("First, the handlers.")],
    "before an argument that is held back": ["chat", (step) => step.toolInput("write", '{"path":"a \\"b\\".md"')],
    "on Gemini, which holds calls back": ["gemini", (step) => step.text("Writing it now.")],
  }

  test.each(Object.keys(silences))("%s is shown to people, and restarted after three time-outs", async (name) => {
    const [protocol, begin] = silences[name]
    const { root } = await project("2 seconds")
    const child = await root.spawn({ model: modelOn(protocol) })
    begin(await child.step())
    expect((await child.reaches("stalled")).alerts).toMatchObject([{ kind: "stalled" }])
    await child.finish()
    // The call was never freed, since the parent had nothing to do.
    expect((await child.result).text).toMatch(/state="completed"[^]*\b6s\b/)
    expect(await root.notices()).toEqual([])
  })

  test("is restarted also when it follows an ask that was rejected with a message", async () => {
    const { root } = await project("1 second", rules("ask", "edit"))
    const child = await hung(root)
    child.hanging.call("write", { path: "a.txt", content: "a" }).end()
    await (await child.ask()).reject("Not that file.")
    await child.step()
    await child.finish()
    expect(await rescues(child)).toBe(1)
  })

  test("does not end its parent's wait", async () => {
    const { root } = await project("3 seconds")
    const child = await hung(root)
    const waited = root.call("subagent_wait", { sessionIDs: [child.id] })
    await child.reaches("stalled")
    await root.event((event) => event.type === "session.tool.progress" && event.data.metadata.sessionIDs)
    child.hanging.text("Done.").end()
    expect((await waited).text).toContain("succeeded")
    expect([await rescues(child), (await root.notices()).map(({ state }) => state)]).toEqual([0, ["completed"]])
  })
})

describe.concurrent("a provider that accepts requests and sends no headers", () => {
  const off = { experimental: { subagent_supervision: { rescue: false } } }
  const impatient = { experimental: { subagent_supervision: { alerts: { retrying: "3s" } } } }

  test.each([
    ["by default", {}],
    ["with rescue off", off],
  ])("stays stalled across opencode's own time-outs, and %s the parent is told once", async (_, settings) => {
    const { root } = await project("4 seconds", chatSettings({ headerTimeout: 3000 }), impatient, settings)
    const child = await root.spawn({ background: true })
    child.respond(() => {})
    await root.notice(child, { state: "error" })

    expect((await root.notices()).map(({ state }) => state)).toEqual(["stalled", "error"])
    const troubles = child.states().filter((state) => state === "stalled" || state === "retrying")
    expect(troubles.slice(troubles.indexOf("stalled"))).toEqual(["stalled"])
    expect([child.requests().length, await rescues(child)]).toEqual([4, 0])
  })

  test("keeps its attempts if the retries before a time-out had another cause", async () => {
    const { root } = await project("2 seconds", chatSettings({ headerTimeout: 4000 }))
    const child = await root.spawn({ background: true })
    for (const status of [429, 529]) (await child.step()).fail(status)
    await child.step()
    // Two requests time out, and the third gets through.
    await child.step()
    await child.finish()
    await root.notice(child)
    expect((await root.notices()).map(({ state }) => state)).toEqual(["completed"])
  })

  test("wakes nobody if a retry gets through", async () => {
    const { root } = await project("2 seconds", chatSettings({ headerTimeout: 4000 }))
    const child = await hung(root)
    await child.reaches("stalled")
    await child.finish()
    await root.notice(child)
    expect((await root.notices()).map(({ state }) => state)).toEqual(["completed"])
  })
})

test("the search for a running child's draft ends 100 messages back, and that for a stopped one's does not", async () => {
  const root = await lab.root()
  const drafts = async ({ id }) => (await lab.http.rpc("subagent", "recover", { sessionID: id })).parts.length
  const child = await hung(root)
  startFile(child.hanging, REPORT).lines(["The first finding"])
  await lab.poll("the draft", async () => (await drafts(child)) > 0)
  await child.interrupt()
  await child.idle()
  await child.prompt("Go on.")
  for (let step = 0; step < 120; step++) busy(await child.step())
  await child.step()
  expect(await drafts(child)).toBe(0)
  await child.interrupt()
  await child.idle()
  expect(await drafts(child)).toBe(1)
})
