import fc from "fast-check"
import { expect, test } from "vitest"
import { SubagentText } from "#core/text"
import { seeded, text } from "./texts.js"

const room = fc.record({ bytes: fc.nat(80), lines: fc.integer({ min: 1, max: 4 }) })
const fits = (part: string, { bytes, lines }: { bytes: number; lines: number }) =>
  Buffer.byteLength(part) <= bytes && part.split("\n").length <= lines

test("fit gives the longest start that fits, in whole characters", () => {
  fc.assert(
    fc.property(text, room, (whole, size) => {
      const starts = ["", ...whole].map((_, count) => [...whole].slice(0, count).join(""))
      expect(SubagentText.fit(whole, size, "start")).toBe(starts.findLast((start) => fits(start, size))!)
    }),
    seeded,
  )
})

test("fit gives the longest end that fits, in whole characters", () => {
  fc.assert(
    fc.property(text, room, (whole, size) => {
      const ends = ["", ...whole].map((_, count) => [...whole].slice(count).join(""))
      expect(SubagentText.fit(whole, size, "end")).toBe(ends.find((end) => fits(end, size))!)
    }),
    seeded,
  )
})

test("an excerpt is no longer than asked, and splits no character", () => {
  fc.assert(
    fc.property(text, fc.integer({ min: 1, max: 40 }), (whole, length) => {
      const excerpt = SubagentText.excerpt(whole, length)
      expect(excerpt.length).toBeLessThanOrEqual(length)
      expect(excerpt.isWellFormed()).toBe(true)
      expect(excerpt === whole).toBe(whole.length <= length)
    }),
    seeded,
  )
})

test("half a character that a provider sent does not move the cut", () => {
  expect(SubagentText.head("\udc00abc", 0)).toBe("")
  expect(SubagentText.head("a\udc00bc", 1)).toBe("a")
})

test("json is one line by every definition of a line, and reads back", () => {
  fc.assert(
    fc.property(text, (whole) => {
      const line = SubagentText.json(`${whole}\u0085\u2029`)
      expect(line).not.toMatch(/[\n\r\u0085\u2028\u2029]/)
      expect(JSON.parse(line)).toBe(`${whole}\u0085\u2029`)
    }),
    seeded,
  )
})

test("JSON has no character that acts, and reads back the same", () => {
  const acting = ["\x1b", "\n", "\x7f", "\x85", "\x9b", "\u061c", "\u2028", "\u202e", "\u2066"]
  fc.assert(
    fc.property(text, (words) => {
      const value = acting.join(words)
      const written = [SubagentText.json(value), SubagentText.inert(value)]
      expect(acting.filter((character) => written.join().includes(character))).toEqual([])
      expect(JSON.parse(SubagentText.json(value))).toBe(value)
    }),
    seeded,
  )
  expect(SubagentText.inert("Ünï 👩‍💻 עברית <b>")).toBe("Ünï 👩‍💻 עברית <b>")
})

test("lines fit by bytes and by number, and a page always gets one", () => {
  const fitting = (length: number, line: string, taken?: number) =>
    SubagentText.fitting(Array(length).fill(line), taken)
  expect([fitting(100, "x".repeat(999)), fitting(2_000, "x"), fitting(5, "x", 40_000)]).toEqual([31, 1_490, 1])
})
