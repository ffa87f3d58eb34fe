import fc from "fast-check"
import { expect, test } from "vitest"
import { SubagentPassages } from "#core/read/passages"
import { seeded, text } from "../texts.js"

const find = (haystack: string, needle: string, context = 5) =>
  SubagentPassages.scanner(SubagentPassages.query(needle, context), Infinity).end(haystack).passages

const haystack = fc.array(fc.oneof(text, fc.constantFrom("Né🙂dle", "nÉ🙂DLE", "né🙂")), { maxLength: 20 })

test("every match is shown whole, in a passage that is where it says and splits no character", () => {
  fc.assert(
    fc.property(haystack, fc.nat(30), (parts, context) => {
      const whole = parts.join("")
      const passages = find(whole, "né🙂dle", context)
      for (const { start, text } of passages) {
        expect(whole.slice(start, start + text.length)).toBe(text)
        expect(text.isWellFormed()).toBe(true)
      }
      for (const { index } of whole.matchAll(/Né🙂dle|nÉ🙂DLE/g))
        expect(passages.some(({ start, text }) => start <= index && index + 7 <= start + text.length)).toBe(true)
    }),
    seeded,
  )
})

test("a text gives the same passages however it is cut into pieces", () => {
  const options = [fc.nat(30), fc.integer({ min: 1, max: 40 }), fc.integer({ min: 1, max: 5 }), fc.nat(600)] as const
  fc.assert(
    fc.property(haystack, ...options, (parts, context, size, keep, before) => {
      const characters = [...parts.join("")]
      const scanner = SubagentPassages.scanner(SubagentPassages.query("né🙂dle", context), keep, before)
      while (characters.length > 0) scanner.push(characters.splice(0, size).join(""))
      const all = find(parts.join(""), "né🙂dle", context)
      expect(scanner.end()).toEqual({
        passages: all.filter((passage) => passage.match < before).slice(-keep),
        matched: all.length > 0,
      })
    }),
    seeded,
  )
})

test("any query is plain text, and is also found inside JSON", () => {
  fc.assert(
    fc.property(
      text.filter((each) => each !== ""),
      (needle) => {
        expect(find(needle, needle, 0).map((passage) => passage.text)).toEqual([needle])
        expect(find(JSON.stringify({ needle }), needle)).not.toEqual([])
      },
    ),
    seeded,
  )
  expect(find("a-b abc", "a.c")).toEqual([])
  expect(find("(a-b)* [/", "(a-b)* [/")).toHaveLength(1)
})
