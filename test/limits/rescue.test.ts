import { expect, test } from "vitest"
import { rescueAfter } from "#lab/config"
import { modelOn, PROTOCOLS } from "#lab/protocols"
import { needs, sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { inLine, inOrder, REMINDER, RESULT } from "../facts"
import { hung, rootWith } from "../sessions"
import { base, busy, rootUnder, runEnds, supervision } from "./support"

const lab = await sharedLab({ config: base })

const stalling = (rescue = {}, more = {}) => rootUnder(lab, { rescue, ...more }, rescueAfter("1 second"))
const falling = (models, more = {}, ...config) => rootUnder(lab, { rescue: { models }, ...more }, ...config)
const protocols = (child) => child.requests().map((request) => request.protocol)

needs("runs")(
  "a stalled step goes on with its draft, and the foreground call returns one result from one run",
  async () => {
    const root = await stalling()
    const child = await root.spawn()
    const script = [
      (step) => step.call("shell", { command: "echo once >> ran.txt" }).end(),
      (step) => startFile(step, "report.md").lines(["The first finding"]),
      (step) => startFile(step, "report.md").lines(["The first finding"]).finish().end(),
      (step) => step.text("Written.").end(),
    ]
    child.respond((step) => script.shift()(step))
    const { text, error } = await child.result
    await root.rested()

    expect(error).toBe(false)
    expect(text).toMatch(inLine('state="completed">\nWritten.\n\n', '"report.md"'))
    expect(text).toMatch(inLine(RESULT.rescued, /\b1s\b/, /\n<\/subagent>$/))
    expect(child.requests()[2].news).toContain("The first finding")
    expect((await root.call("read", { path: "ran.txt" })).text.match(/once/g)).toHaveLength(1)
    expect([child.states(), runEnds(child).length, await root.notices()]).toEqual([["running", "idle"], 1, []])
  },
)

test("the time-out doubles at each attempt, the usual alert follows the last, and a new prompt has new attempts", async () => {
  const root = await stalling({ attempts: 2 }, { alerts: { slow: "3s" } })
  const child = await root.spawn({ background: true })
  child.respond((step) => step.text(`Part ${child.requests().length}. `))
  expect((await root.notice(child)).state).toBe("stalled")
  expect(child.requests().map((request) => REMINDER.carryOn.test(request.news))).toEqual([false, true, true])
  const said = (await child.messages()).filter(({ type }) => type === "synthetic").map(({ description }) => description)
  expect(said).toEqual([expect.stringMatching(/\b1s\b/), expect.stringMatching(/\b2s\b/)])

  await root.call("subagent_send", { sessionID: child.id, prompt: "Start over.", delivery: "interrupt" })
  await lab.until("another rescue", () => child.requests().length >= 5)
})

test("an answer that stalled half way comes back whole, and a prompt queued behind it keeps waiting", async () => {
  const root = await stalling()
  const child = await root.spawn({ background: true })
  const script = [
    (step) => child.prompt("Afterwards.", { delivery: "queue" }).then(() => step.text("The answer ")),
    (step) => step.text("is 42.").end(),
    (step) => step.text("Noted.").end(),
  ]
  child.respond((step) => script.shift()(step))
  expect((await root.notice(child)).text).toContain("The answer is 42.")
  expect(child.requests().map((request) => request.news.includes("Afterwards."))).toEqual([false, false, true])
})

const pairs = PROTOCOLS.flatMap((from) => PROTOCOLS.filter((to) => to !== from).map((to) => [from, to]))

test.each(pairs)("a child that fails on %s goes on with a history that %s accepts", async (from, to) => {
  const root = await rootWith(lab, to, supervision({ rescue: { models: [modelOn(to)] } }))
  const child = await root.spawn({ model: modelOn(from) })
  busy((await child.step()).reasoning("Let me look.").text("Looking."))
  const cut = (await child.step()).reasoning("Now to write.").text("Two findings.")
  startFile(cut, "report.md").lines(["The first finding"])
  const taken = lab.model.take(({ sessionID, protocol }) => sessionID === child.id && protocol === to)
  ;(await cut.received()).endWithError(500)

  child.respond((step) => step.fail(402))
  const next = await taken
  child.hold()
  expect(next.request.text).toContain("Two findings.")
  expect(next.request.news.includes("The first finding")).toBe(from !== "gemini")
  busy(next.reasoning("Once more."))
  await child.finish("Done.")
  expect((await child.result).text).toMatch(inLine(RESULT.rescued, modelOn(to), modelOn(from)))
  expect(protocols(child).slice(-3)).toEqual([from, to, to])
  expect(await child.record()).toMatchObject({ model: modelOn(to), outcome: "succeeded" })
  lab.model.assertAccepted()
})

needs("runs").each([
  ["quota", (step) => step.fail(402)],
  ["rate_limit", (step) => step.fail(429)],
  ["rate_limit", (step) => step.fail(429, { retryAfterMs: 600_000 })],
  ["overflow", (step) => step.fail(400, { message: "This model's maximum context length is 8192 tokens" })],
])("a failure of %s is continued on the next model, and the parent is woken once", async (cause, fail) => {
  const root = await falling([modelOn("anthropic")])
  const child = await root.spawn({ background: true })
  child.respond((step) => (step.request.protocol === "chat" ? fail(step) : step.text("Done.").end()))
  await root.notice(child)
  await root.rested()
  expect(await root.notices()).toMatchObject([
    { state: "completed", text: expect.stringMatching(inLine(RESULT.rescued, cause)) },
  ])
  expect(runEnds(child)).toHaveLength(1)
})

test("models that are forbidden or unknown are passed over, and the usual failure follows the last", async () => {
  const [forbidden] = modelOn("gemini").split("/")
  const models = ["no/such", modelOn("gemini"), modelOn("chat"), modelOn("responses")]
  const policies = [{ action: "provider.use", resource: forbidden, effect: "deny" }]
  const root = await falling(models, {}, { experimental: { policies } })
  const child = await root.spawn()
  child.respond((step) => step.fail(402, { message: "No credit" }))
  expect(await child.result).toMatchObject({
    error: true,
    text: expect.stringMatching(inOrder("No credit", RESULT.rescued)),
  })
  expect(protocols(child)).toEqual(["chat", "responses"])
})

test("what another model cannot cure is not rescued, nor is what a person stopped", async () => {
  const root = await falling(
    [modelOn("anthropic")],
    {},
    { permissions: [{ action: "edit", resource: "*", effect: "ask" }] },
  )
  const [denied, stopped, rejected] = [await hung(root), await hung(root), await hung(root)]
  denied.hanging.fail(401)
  await stopped.interrupt()
  rejected.hanging.call("write", { path: "a.txt", content: "a" }).toolInput("read", "{")
  await (await rejected.hanging.received()).end()
  await (await rejected.ask()).reject()
  await root.notice(undefined, { nth: 3 })
  await root.rested()
  expect([denied, stopped, rejected].map(protocols)).toEqual([["chat"], ["chat"], ["chat"]])
})

test.each([
  ["after some text", (step) => step.text("Hm. ")],
  ["before any output", () => {}],
])("steps that stall %s count towards a limit", async (_, stall) => {
  const root = await stalling({ attempts: 5 }, { limits: { steps: 2 } })
  const child = await root.spawn()
  child.respond(stall)
  expect((await child.result).text).toMatch(inOrder("limits.steps", RESULT.rescued))
  expect(child.requests()).toHaveLength(2)
})

test("a compaction that stalls is rescued", async () => {
  const root = await stalling()
  const child = await hung(root)
  lab.model.scriptedCompactions.add(child.id)
  await lab.http.post(`/session/${child.id}/compact`)
  child.respond((step) => step.request.kind === "step" && step.text("Done.").end())
  busy(child.hanging)
  expect(await root.notice(child)).toMatchObject({
    state: "completed",
    text: expect.stringMatching(RESULT.rescued),
  })
})
