import fc from "fast-check"
import { expect, test } from "vitest"
import { SessionLineage } from "../../src/session/lineage.js"

test.each([
  ["most events", { sessionID: "ses_a" }],
  ["a form", { form: { id: "frm_1", sessionID: "ses_a" } }],
  ["a shell", { info: { id: "sh_1", metadata: { sessionID: "ses_a" } } }],
  ["a call that names another session", { input: { sessionID: "ses_b" }, sessionID: "ses_a" }],
])("the subject is found in the data of %s", (_, data) => {
  expect(SessionLineage.subject(data)).toBe("ses_a")
})

test("an event that lists sessions is about none of them", () => {
  expect(SessionLineage.subject({ needsInput: [{ sessionID: "ses_a" }] })).toBeUndefined()
})

test("the search stops at its depth, so it ends on data that contains itself", () => {
  expect(SessionLineage.subject({ form: { sessionID: "ses_a" } }, 0)).toBeUndefined()
  expect(SessionLineage.subject({ a: { b: { c: { sessionID: "ses_a" } } } })).toBeUndefined()
  const loop = {}
  expect(SessionLineage.subject(Object.assign(loop, { loop }))).toBeUndefined()
})

test("other fields, whatever they hold, do not hide the subject", () => {
  fc.assert(
    fc.property(fc.dictionary(fc.constantFrom("a", "b", "c"), fc.anything({ key: fc.constant("x") })), (others) => {
      expect(SessionLineage.subject(others)).toBeUndefined()
      expect(SessionLineage.subject({ ...others, form: { ...others, sessionID: "ses_a" } })).toBe("ses_a")
    }),
    { seed: 1 },
  )
})

test("only a descendant has lineage, and that holds nothing but the three IDs", () => {
  const root = { sessionID: "ses_a", rootSessionID: "ses_a", location: { directory: "/project" }, deleted: false }
  expect(SessionLineage.metadata(root)).toBeUndefined()
  expect(SessionLineage.metadata({ ...root, sessionID: "ses_c", parentID: "ses_b" })).toEqual({
    lineage: { sessionID: "ses_c", parentID: "ses_b", rootSessionID: "ses_a" },
  })
})
