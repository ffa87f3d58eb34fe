import fc from "fast-check"
import { expect, test } from "vitest"
import { named } from "../src/event-lineage.js"

test.each([
  ["most events", { sessionID: "ses_a" }],
  ["a form", { form: { id: "frm_1", sessionID: "ses_a" } }],
  ["a shell", { info: { id: "sh_1", metadata: { sessionID: "ses_a" } } }],
  ["a call that names another session", { input: { sessionID: "ses_b" }, sessionID: "ses_a" }],
])("the subject is found in the data of %s", (_, data) => {
  expect(named(data)).toBe("ses_a")
})

test("an event that lists sessions is about none of them", () => {
  expect(named({ needsInput: [{ sessionID: "ses_a" }] })).toBeUndefined()
})

test("the search stops at its depth, so it ends on data that contains itself", () => {
  expect(named({ form: { sessionID: "ses_a" } }, 0)).toBeUndefined()
  expect(named({ a: { b: { c: { sessionID: "ses_a" } } } })).toBeUndefined()
  const loop = {}
  expect(named(Object.assign(loop, { loop }))).toBeUndefined()
})

test("other fields, whatever they hold, do not hide the subject", () => {
  fc.assert(
    fc.property(fc.dictionary(fc.constantFrom("a", "b", "c"), fc.anything({ key: fc.constant("x") })), (others) => {
      expect(named(others)).toBeUndefined()
      expect(named({ ...others, form: { ...others, sessionID: "ses_a" } })).toBe("ses_a")
    }),
    { seed: 1 },
  )
})
