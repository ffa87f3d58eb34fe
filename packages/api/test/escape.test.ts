import { expect, test } from "vitest"
import { inert, inertLines, plain, plainLines } from "#api/escape"

test.each(["\0", "\x1b", "\r", "\x7f", "\x85", "\x9b", "\u061c", "\u2028", "\u2029", "\u202e", "\u2066"])(
  "no output has the character %j, and JSON gives it back",
  (active) => {
    const text = `é${active}é`
    const outputs = [inert(text), inertLines(text), plain(text), ...plainLines(text)]
    for (const output of outputs) expect(output).not.toContain(active)
    expect(JSON.parse(inertLines(JSON.stringify({ text }, null, 2)))).toEqual({ text })
  },
)

test("line ends and tabs are kept only in a text of many lines", () => {
  const text = "one\r\n\ttwo\n"
  expect([inert(text), plain(text)]).toEqual(["one\\r\\n\\ttwo\\n", "one two"])
  expect([inertLines(text), plainLines(text)]).toEqual([text, ["one", "  two", ""]])
})

test("any script, and an emoji of several characters, stays as it is", () => {
  const text = "Ünï 👩‍💻 עברית <b>"
  expect([inert(text), inertLines(text), plain(text), ...plainLines(text)]).toEqual(Array(4).fill(text))
})
