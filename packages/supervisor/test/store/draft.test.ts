import fc from "fast-check"
import { expect, test } from "vitest"
import { SubagentDraft } from "#core/store/draft"

const options = { seed: 1, numRuns: 200 }
const writes = fc.array(
  fc.record({ part: fc.constantFrom("text:0", "tool:a"), text: fc.string({ unit: "binary", minLength: 1 }) }),
)

function pieces(written: Array<{ part: string; text: string }>) {
  const offsets = new Map<string, number>()
  return written.map(({ part, text }) => {
    const offset = offsets.get(part) ?? 0
    offsets.set(part, offset + text.length)
    return { part, offset, text }
  })
}

test("the pieces of any stream join to what was written, part by part", () => {
  fc.assert(
    fc.property(writes, (written) => {
      const draft = SubagentDraft.assemble(pieces(written))
      for (const part of ["text:0", "tool:a"])
        expect(draft.get(part) ?? "").toBe(written.flatMap((each) => (each.part === part ? each.text : [])).join(""))
    }),
    options,
  )
})

test("a missing piece leaves a mark, and costs none of the others", () => {
  const [first, second, third] = pieces(["One. ", "Two. ", "Three."].map((text) => ({ part: "text:0", text })))
  expect(SubagentDraft.assemble([first, third]).get("text:0")).toMatch(/^One\. \[.*could not be read back\]Three\.$/)
  expect(SubagentDraft.assemble([second, third]).get("text:0")).toMatch(/^\[.*could not be read back\]Two\. Three\.$/)
})

test("the whole text that closes a step replaces its checkpoints, if a crash left both", () => {
  const checkpoints = pieces(["One. ", "Two."].map((text) => ({ part: "text:0", text })))
  const whole = { part: "text:0", offset: 0, text: "One. Two. Three." }
  expect(SubagentDraft.assemble([...checkpoints, whole]).get("text:0")).toBe(whole.text)
})
