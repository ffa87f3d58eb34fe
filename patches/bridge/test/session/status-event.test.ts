import fc from "fast-check"
import { expect, test } from "vitest"
import { SessionStatusPublisher } from "../../src/session/status-event.js"

function statuses(types) {
  return types.reduce((sent, type, index) => {
    const event = { type: `session.${type}`, data: { attempt: index, at: 1000, error: { message: "Overloaded" } } }
    const status = SessionStatusPublisher.next(sent.at(-1)?.type ?? "idle", event)
    return status ? [...sent, status] : sent
  }, [])
}

const recoveries = ["text.started", "reasoning.started", "tool.input.started", "step.ended", "compaction.started"]
const endings = ["execution.succeeded", "execution.failed", "execution.interrupted", "deleted"]

test("the start of another attempt does not end a retry", () => {
  expect(statuses(["execution.started", "retry.scheduled", "step.started", "step.failed"])).toEqual([
    { type: "busy" },
    { type: "retry", attempt: 1, message: "Overloaded", next: 1000 },
  ])
})

test.each(recoveries)("%s ends a retry, and does not make an idle session busy", (type) => {
  expect(statuses(["execution.started", "retry.scheduled", type]).at(-1)).toEqual({ type: "busy" })
  expect(statuses([type])).toEqual([])
})

test("whatever happens in its runs, a session repeats no status and is idle once after each", () => {
  const work = fc.array(fc.constantFrom("retry.scheduled", "step.started", "renamed", ...recoveries))
  const run = fc.tuple(work, fc.array(fc.constantFrom(...endings), { minLength: 1, maxLength: 2 }))
  fc.assert(
    fc.property(fc.array(run, { minLength: 1 }), (runs) => {
      const sent = statuses(runs.flatMap(([during, end]) => ["execution.started", ...during, ...end]))
      sent.forEach((status, index) => expect(status).not.toEqual(sent[index - 1]))
      expect(sent.filter((status) => status.type === "idle")).toHaveLength(runs.length)
      expect(sent.at(-1)).toEqual({ type: "idle" })
    }),
    { seed: 1 },
  )
})
