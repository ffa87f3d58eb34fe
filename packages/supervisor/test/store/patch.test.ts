import fc from "fast-check"
import { expect, test } from "vitest"
import { LedgerPatch } from "#core/subagent/store/patch"

const key = fc.constantFrom("a", "b")
const leaf = fc.constantFrom(null, undefined, 1, 2, [1])
const level = (inner) => fc.dictionary(key, fc.oneof(leaf, inner), { noNullPrototype: true })
const patch = level(level(level(leaf)))

/** RFC 7396, which SQLite's `json_patch` follows. */
function apply(stored, change) {
  if (typeof change !== "object" || Array.isArray(change)) return change
  const result = typeof stored === "object" && !Array.isArray(stored) ? { ...stored } : {}
  for (const [name, value] of Object.entries(change))
    if (value === null) delete result[name]
    else if (value !== undefined) result[name] = apply(result[name], value)
  return result
}

test("a write is left out only if it would change nothing", () => {
  fc.assert(
    fc.property(patch, fc.array(patch, { maxLength: 4 }), patch, (before, made, next) => {
      fc.pre(LedgerPatch.repeats(made.reduce(LedgerPatch.combine, {}), next))
      const stored = made.reduce(apply, apply({}, before))
      expect(apply(stored, next)).toEqual(stored)
    }),
    { seed: 1, numRuns: 300 },
  )
})

test("a field that was just written is not written again", () => {
  const written = LedgerPatch.combine({ owner: { pid: 1 } }, { runs: { 5: { model: "lab/m" } }, owner: null })
  expect(LedgerPatch.repeats(written, { runs: { 5: { model: "lab/m" } }, owner: null })).toBe(true)
  expect(LedgerPatch.repeats(written, { runs: { 5: { model: "lab/other" } } })).toBe(false)
})
