import fc from "fast-check"
import { expect, test } from "vitest"
import { ChangesContent } from "#core/changes/content"
import { ChangesDiff } from "#core/changes/diff"

const text = fc.array(fc.constantFrom("a\n", "b\n", "c\r\n", "é\n", "\n", "d"), { maxLength: 5 })
const content = fc
  .option(text)
  .map((lines) => (lines ? ChangesContent.of("file", Buffer.from(lines.join("")), 0o644) : ChangesContent.NONE))

test("the counts of a change are those of the lines in git's diff of it", () =>
  fc.assert(
    fc.asyncProperty(content, content, async (from, to) => {
      fc.pre(from.id !== to.id)
      const changes = new Map([["file", { from, to }]])
      const diff = await ChangesDiff.patch(changes)
      const lines = (sign) => diff.match(new RegExp(`^[${sign}](?![${sign}])`, "gm"))?.length ?? 0
      expect((await ChangesDiff.counts(changes)).get("file")).toEqual({ added: lines("+"), removed: lines("-") })
    }),
    { seed: 1, numRuns: 150 },
  ))
