import { expect, test } from "vitest"
import { diffLines, readable } from "#view/changes"

const HEAD = "diff --git a/f b/f\n"

test("only git's own line begins binary contents, and no line of a file can hide those after it", () => {
  expect(readable(`${HEAD}GIT binary patch\nliteral 3\nKcmZ\n\n${HEAD}+a\n`)).toBe(
    `${HEAD}Binary contents\n${HEAD}+a\n`,
  )
  for (const end of ["\r", "\u2028", "\u2029"])
    expect(readable(`${HEAD}+// x${end}GIT binary patch\n+shown()\n`)).toContain("+shown()")
})

test("a line of a file stays one line, and says how much of it is left out", () => {
  expect(diffLines("+x\r-check()\n")).toEqual(["+x\\r-check()"])
  expect(diffLines(`+${"x".repeat(2499)}\n`)[0]).toMatch(/x… \(500 /)
})
