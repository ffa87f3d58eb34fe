import { isDeepStrictEqual } from "node:util"
import fc from "fast-check"
import { expect, test } from "vitest"
import { LedgerPatch } from "#core/store/patch"

const key = fc.constantFrom("a", "b")
const leaf = fc.constantFrom(null, undefined, 1, 2, [1])
const level = (inner) => fc.dictionary(key, fc.oneof(leaf, inner), { noNullPrototype: true })
const patch = level(level(level(leaf)))

/** A merge patch as RFC 7396 defines it. */
function apply(stored, change) {
  if (typeof change !== "object" || Array.isArray(change)) return change
  const result = typeof stored === "object" && !Array.isArray(stored) ? { ...stored } : {}
  for (const [name, value] of Object.entries(change))
    if (value === null) delete result[name]
    else if (value !== undefined) result[name] = apply(result[name], value)
  return result
}

test("a patch is a merge patch, and gives the same object just when it changes nothing", () => {
  fc.assert(
    fc.property(patch, patch, (before, next) => {
      const stored = apply({}, before)
      const copy = structuredClone(stored)
      const after = LedgerPatch.apply(stored, next)
      expect(after).toStrictEqual(apply(stored, next))
      expect(after === stored).toBe(isDeepStrictEqual(after, stored))
      expect(stored).toEqual(copy)
    }),
    { seed: 1, numRuns: 300 },
  )
})
