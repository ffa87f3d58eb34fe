import { expect, test } from "vitest"
import { ownLab, sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { base, busy, rootUnder } from "../limits/support"
import { finished, hung } from "../sessions"
import { rpc } from "./support"

const hanging = `export default {
  id: "test.hanging",
  async setup(ctx) {
    await ctx.tool.transform((tools) =>
      tools.add({ name: "fetch_issue", description: "Hangs", options: { codemode: false }, input: { type: "object" }, execute: () => new Promise(() => {}) }),
    )
  },
}`
const lab = await sharedLab({ config: base, files: { "~/.config/opencode/plugins/hanging.js": hanging } })

const AS_TEXT = '<tool_call>{"name":"write","arguments":{"path":"a.md","content":"A"}}</tool_call>'
const HOUR = 3_600_000

test.each([
  ["a tool call as text", AS_TEXT, false],
  ["a finding and then such a call", `The leak is in pool.ts. ${AS_TEXT}`, true],
  ["a question", "The table has data. Should I drop the column?", true],
  ["nothing", "", false],
])("a child that answers with %s is told once, and fails if it does so again", async (_, text, kept) => {
  const root = await rootUnder(lab, {})
  const say = (step) => (text ? step.text(text) : step).end()
  const mended = await root.spawn()
  say(await mended.step())
  await mended.finish("The real answer.")
  const { error, text: result } = await mended.result
  expect([error, result.includes("The real answer."), result.includes(text || AS_TEXT)]).toEqual([false, true, kept])

  const hopeless = await root.spawn()
  hopeless.respond(say)
  expect((await hopeless.result).error).toBe(true)
  expect([hopeless.requests().length, (await hopeless.record()).outcome]).toEqual([2, "failed"])
})

test("without `rescue` any last text is the answer", async () => {
  const child = await finished(await rootUnder(lab, { rescue: false }), AS_TEXT)
  expect((await child.record()).outcome).toBe("succeeded")
})

test.each([
  ["read", { path: "missing.md" }],
  ["shell", { command: "ls missing.md" }],
])("a child that repeats a failing %s is told once, and then stopped with its work kept", async (tool, input) => {
  const root = await rootUnder(lab, {})
  const child = await root.spawn({ background: true })
  child.respond((step) => step.text("Looking. ").call(tool, input).end())
  const notice = await root.notice(child, { state: "cancelled" })

  expect(notice.text).toMatch(/missing\.md[^]*Looking\./)
  expect((await child.record()).ending).toMatchObject({ reason: "limit", cause: "looping" })
  const told = child.requests().map((request) => request.text.split("you are stopped").length - 1)
  expect(told).toEqual([0, 0, 0, 0, 0, 1, 1, 1, 1, 1])
})

test("calls that succeed may be a poll, and only raise the alert", async () => {
  const root = await rootUnder(lab, {})
  const child = await root.spawn({ background: true })
  child.respond((step) =>
    (child.requests().length > 14 ? step.text("Up.") : step.call("read", { path: "opencode.json" })).end(),
  )
  await root.notice(child, { state: "completed" })
  expect(child.requests().at(-1).text).not.toContain("you are stopped")
})

test("a call that never returns frees a foreground parent, and is given up on if that does nothing", async () => {
  const root = await rootUnder(lab, { alerts: { slow: "1 second" } })
  const child = await root.spawn()
  ;(await child.step()).call("fetch_issue").end()
  expect((await child.result).metadata.status).toBe("running")
  const givenUp = async () => (await child.record()).alerts?.find((alert) => alert.givenUp)
  await expect.poll(givenUp, { timeout: 60_000 }).toMatchObject({ kind: "slow" })
})

test("a usage limit gives up the slot, frees the parent, and shows its true end", async () => {
  const root = await rootUnder(lab, { limits: { running: 1 } })
  const child = await root.spawn()
  const from = Date.now()
  ;(await child.step()).fail(429, { retryAfterMs: HOUR, message: "Slow down" })
  await child.result
  const { state, resumesAt } = await child.record()
  expect([state, Date.parse(resumesAt) >= from + HOUR]).toEqual(["retrying", true])
  expect((await root.notice(child)).text).toContain(resumesAt)
  await finished(root)
  expect(child.requests()).toHaveLength(1)

  await rpc(lab, root, "retry", { sessionID: child.id })
  await child.finish()
  await root.notice(child, { state: "completed" })
  expect((await child.record()).resumesAt).toBeUndefined()
})

const exhausted = (step, span) => step.fail(402, { message: `Usage limit reached. Try again in ${span}.` })

test("it goes on at the time that an exhausted quota names", async () => {
  const root = await rootUnder(lab, {})
  const child = await hung(root)
  exhausted(child.hanging, "2 seconds")
  await child.finish()
  await root.notice(child, { state: "completed" })
  expect(child.events("rpc.subagent.state").some(({ data }) => data.resumesAt)).toBe(true)
  expect(await root.notices()).toHaveLength(1)
})

test("a short rate limit that only its words name is waited out before the retry", async () => {
  const root = await (await ownLab({ backoff: true })).root()
  for (const [span, ms] of [
    ["80s", 80_000],
    ["2m30s", 150_000],
  ]) {
    const child = await hung(root)
    const from = Date.now()
    child.hanging.fail(429, { message: `Try again in ${span}.` })
    expect((await child.event("session.retry.scheduled")).data.at).toBeGreaterThanOrEqual(from + ms)
  }
})

test("a compaction waits for a usage limit too", async () => {
  const root = await rootUnder(lab, {})
  const child = await hung(root)
  lab.model.scriptedCompactions.add(child.id)
  await lab.http.post(`/session/${child.id}/compact`)
  busy(child.hanging)
  const since = lab.events.mark()
  ;(await child.step()).fail(429, { retryAfterMs: HOUR, message: "Slow down" })
  child.respond((step) => step.fail(429, { retryAfterMs: HOUR, message: "Slow down" }))
  await child.event(({ type, data }) => type === "rpc.subagent.state" && data.state !== "running", { since })
  expect(await child.record()).toMatchObject({ state: "retrying", resumesAt: expect.any(String) })
  expect(
    lab.model.requests.all.filter((each) => each.sessionID === child.id && each.kind === "compaction"),
  ).toHaveLength(1)
  await child.interrupt()
})

test("a compaction goes on when the usage limit ends", async () => {
  const root = await rootUnder(lab, {})
  const child = await hung(root)
  lab.model.scriptedCompactions.add(child.id)
  await lab.http.post(`/session/${child.id}/compact`)
  busy(child.hanging)
  const compaction = await child.step()
  lab.model.scriptedCompactions.delete(child.id)
  const from = Date.now()
  exhausted(compaction, "2 seconds")
  await child.finish()
  expect((await root.notice(child)).text).toContain("usage limit")
  expect(child.events("session.compaction.ended").map(({ created }) => created >= from + 2000)).toEqual([true])
})

test("a key that is refused after a wait gets one more try, since a login's token may have expired meanwhile", async () => {
  const root = await rootUnder(lab, { limits: { running: 1 } })
  const child = await hung(root)
  const queued = await root.spawn({ background: true })
  await queued.reaches("waiting")
  for (const each of [child, queued]) each.respond((step) => step.fail(401, { message: "Expired" }))
  exhausted(child.hanging, "1 second")
  for (const each of [child, queued]) await root.notice(each, { state: "error" })
  expect([child.requests().length, queued.requests().length]).toEqual([3, 2])
})

test("`rescue.models` come before the wait", async () => {
  const root = await rootUnder(
    lab,
    { rescue: { models: ["lab/other"] } },
    { providers: { lab: { models: { other: {} } } } },
  )
  const child = await hung(root)
  exhausted(child.hanging, "1 hour")
  expect((await child.finish()).request.body.model).toBe("other")
})

test("a limit of over six hours fails the run and names its end, as one of over ten minutes does for a script", async () => {
  const root = await rootUnder(lab, {})
  const [long, short] = [await hung(root), await hung(root)]
  exhausted(long.hanging, "7 hours")
  exhausted(short.hanging, "11 minutes")
  await short.reaches("retrying")
  await rpc(lab, root, "unattended", { sessionID: root.id })
  for (const child of [long, short]) {
    const { text } = await root.notice(child, { state: "error" })
    const { resumesAt, ending } = await child.record()
    expect([text.includes(resumesAt), ending]).toEqual([true, { reason: "failed", cause: "quota" }])
  }
})

test.each(["stop", "kill"])("the wait for a usage limit outlasts a %s of the server", async (end) => {
  const own = await ownLab({ service: true })
  const root = await own.root()
  const child = await root.spawn()
  exhausted(await child.step(), "1 hour")
  await child.result
  const { resumesAt } = await child.record()
  await own.server[end]()
  await own.server.start()
  await own.until("it to wait again", async () => (await child.record()).state === "retrying")
  expect([(await child.record()).resumesAt, child.requests().length]).toEqual([resumesAt, 1])
})

test("`retry` has a failed child go on from its draft, and refuses one that needs no remedy", async () => {
  const root = await rootUnder(lab, { rescue: false })
  const child = await hung(root)
  await expect(rpc(lab, root, "retry", { sessionID: child.id })).rejects.toThrow(/at work/)
  startFile(child.hanging, "report.md").lines(["The first finding"])
  await child.hanging.received()
  await child.interrupt()
  await root.notice(child)
  await rpc(lab, root, "retry", { sessionID: child.id })
  expect((await child.finish()).request.news).toContain("The first finding")
  await expect(rpc(lab, root, "retry", { sessionID: child.id })).rejects.toThrow(/finished/)
})
