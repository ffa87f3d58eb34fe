import { Duration } from "effect"
import { expect, test } from "vitest"
import { SubagentStallTimeout } from "#core/subagent/policy/stall-timeout"

function normalize(value) {
  const output = { experimental: { subagent_depth: 2 } }
  const diagnostics = []
  SubagentStallTimeout.normalize({ experimental: { subagent_stall_timeout: value } }, output, diagnostics)
  return { ...output, diagnostics }
}

const resolve = (...values) =>
  SubagentStallTimeout.resolve(
    values.map((value) => ({ type: "document", info: { experimental: { subagent_stall_timeout: value } } })),
  )

test.each(["2 seconds", "1 minute", "1.5 hours", false])("%j is kept", (value) => {
  expect(normalize(value)).toEqual({
    experimental: { subagent_depth: 2, subagent_stall_timeout: value },
    diagnostics: [],
  })
})

test.each(["soon", "", "5", 300, true, null, "0 seconds", "-1 seconds"])("%j is reported and left out", (value) => {
  expect(normalize(value)).toEqual({
    experimental: { subagent_depth: 2 },
    diagnostics: [expect.objectContaining({ path: ["experimental", "subagent_stall_timeout"] })],
  })
})

test.each(["5m", "5 Min", "300s"])("%j is read as the other durations are", (value) => {
  expect(normalize(value).experimental.subagent_stall_timeout).toBe("300000 millis")
})

test("the last document that sets it decides, and the default is five minutes", () => {
  expect(resolve(Duration.seconds(1), Duration.seconds(2), undefined)).toBe(2000)
  expect(resolve(Duration.seconds(1), false)).toBe(false)
  expect(resolve()).toBe(300_000)
})

test("a time-out too long for a timer never fires", () => {
  expect(resolve(Duration.weeks(52))).toBe(false)
  expect(resolve(Duration.infinity)).toBe(false)
})
