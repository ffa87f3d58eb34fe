import { expect, test } from "vitest"
import { answerOf } from "#page/browser/form"

const entered = (...pairs) => pairs.reduce((data, [key, value]) => (data.append(key, value), data), new FormData())

test("an answer has each field's own type, and lacks what is empty or does not apply", () => {
  const when = (key, op, value) => [{ key, op, value }]
  const fields = [
    { key: "size", type: "string" },
    { key: "tags", type: "multiselect" },
    { key: "count", type: "integer", when: when("tags", "eq", "b") },
    { key: "sure", type: "boolean" },
    { key: "empty", type: "number" },
    { key: "why", type: "string", when: when("sure", "neq", false) },
    { key: "more", type: "string", when: when("empty", "neq", 1) },
  ]
  const data = entered(
    ["size", "chosen"],
    ["size", "typed"],
    ["tags", "a"],
    ["tags", "b"],
    ["tags", ""],
    ["count", "0"],
    ["empty", ""],
    ["why", "hidden"],
    ["more", "hidden"],
  )
  expect(answerOf(fields, data)).toEqual({ size: "typed", tags: ["a", "b"], count: 0, sure: false })
})
