import fc from "fast-check"
import { expect, test } from "vitest"
import { ChangesCommands } from "#core/changes/commands"

test("a command gets exactly the changes that came after it began and that no file tool made", () => {
  const property = fc.property(
    fc.array(fc.boolean(), { maxLength: 8 }),
    fc.array(fc.nat(8), { minLength: 3, maxLength: 3 }),
    (byTool, points) => {
      // The file goes through versions 0, 1, 2 and so on. Change n makes version n + 1, at the time n + 1.
      const [first, began, last] = points.map((point) => Math.min(point, byTool.length)).toSorted()
      const version = (number) => ({ id: String(number) })
      const known = byTool.flatMap((tool, n) => (tool ? [{ from: version(n), to: version(n + 1), at: n + 1 }] : []))
      // What a snapshot already holds is a tool's: nothing says where other changes fall.
      fc.pre(byTool.slice(0, first).every(Boolean) && byTool.slice(last).every(Boolean) && first < last)

      const step = { began: began + 0.5, ended: byTool.length + 1 }
      const gaps = ChangesCommands.unexplained({ from: version(first), to: version(last) }, known, step)
      const covered = (n) => gaps.some((gap) => Number(gap.from.id) <= n && n < Number(gap.to.id))
      expect(gaps.filter((gap) => Number(gap.from.id) >= Number(gap.to.id))).toEqual([])
      byTool.forEach((tool, n) => {
        if (tool) expect(covered(n)).toBe(false)
        if (!tool && n >= began) expect(covered(n)).toBe(true)
        if (byTool.slice(n, began).includes(true)) expect(covered(n)).toBe(false)
      })
    },
  )
  fc.assert(property, { seed: 1, numRuns: 1000 })
})
