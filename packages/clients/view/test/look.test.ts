import { expect, test } from "vitest"
import { describe } from "#view/look"
import { duration, plain } from "#view/text"
import { status } from "./status"

const running = (fields) => status("a", "running", fields)

test("the quiet time counts from the last token, and shows from ten seconds on", () => {
  expect(describe(running({ quietMs: 0 }), 60_000, { ageMs: 9000 })).toBe("running")
  expect(describe(running({ quietMs: 0 }), 60_000, { ageMs: 12_000 })).toBe("running · quiet 12s")
  expect(describe(running({ quietMs: 70_000 }), 5000)).toBe("running · quiet 1m 15s")
})

test("a child that may be writing a tool's input is never called quiet", () => {
  expect(describe(running({ quietMs: 0 }), 60_000, { ageMs: 60_000, preparing: "write" })).toBe(
    "running · preparing write",
  )
  expect(describe(running({ quietMs: 20 }), 60_000)).toBe("running")
})

test("a tool's time goes up and a retry's goes down between two snapshots", () => {
  expect(describe(running({ tool: { name: "shell", runningMs: 1000 } }), 2000)).toBe("running · shell 3s")
  const retrying = status("a", "retrying", { retry: { attempt: 3, error: "Overloaded", inMs: 4000 } })
  expect(describe(retrying, 3500)).toBe("retrying in 1s · attempt 3")
  expect(describe(retrying, 5000)).toBe("retrying · attempt 3")
})

test("only a run that succeeded with its check passed is called checked", () => {
  const ended = (outcome, check) => describe(status("a", "idle", { outcome, check }), 0)
  expect(ended("succeeded", { passed: true, attempts: 1 })).toMatch(/\bchecked/)
  expect(ended("succeeded", { passed: false, attempts: 0 })).toMatch(/unchecked/)
  expect(ended("succeeded")).not.toMatch(/checked/)
  expect(ended("interrupted", { passed: true, attempts: 1 })).not.toMatch(/checked/)
})

test("a duration keeps its two largest units", () => {
  expect([-5, 59_999, 60_000, 3_725_000, 200_000_000].map(duration)).toEqual(["0s", "59s", "1m 0s", "1h 2m", "2d"])
})

test("a model's text loses its escape sequences, line breaks and direction marks", () => {
  expect(plain(" a\x1b[31mb\r\n\x07c\u202ed ")).toBe("ab c d")
})
