import { expect, test } from "vitest"
import { SubagentStallTimeout } from "#core/policy/stall-timeout"

const files = (values) =>
  values.map((value) => ({ type: "document", info: { experimental: { subagent_stall_timeout: value } } }))
const resolve = (...values) => SubagentStallTimeout.resolve(files(values))
const problems = (...values) => SubagentStallTimeout.problems(files(values))

test.each([
  ["200 millis", 200],
  ["1.5 hours", 5_400_000],
  ["2m", 120_000],
  ["2 Min", 120_000],
  [false, false],
])("%j is read as %j", (value, millis) => {
  expect(resolve(value)).toBe(millis)
  expect(problems(value)).toEqual([])
})

test.each(["soon", "", "5", 300, true, null, "0 seconds", "-1 seconds"])("%j is reported and left out", (value) => {
  expect(resolve("1 second", value)).toBe(1000)
  expect(problems("1 second", value)).toMatchObject([{ key: "experimental.subagent_stall_timeout" }])
})

test("the last document that sets it decides, and the default is five minutes", () => {
  expect(resolve("1 second", "2 seconds", undefined)).toBe(2000)
  expect(resolve("1 second", false)).toBe(false)
  expect(problems("soon", "1 second")).toEqual([])
  expect(resolve()).toBe(300_000)
})

test("a time-out too long for a timer never fires", () => {
  expect(resolve("52 weeks")).toBe(false)
  expect(resolve("Infinity")).toBe(false)
})
