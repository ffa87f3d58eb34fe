import fc from "fast-check"
import { expect, test } from "vitest"
import { SuperviseOutput } from "#core/tool/output"
import { longText, seeded } from "../texts.js"

test("a shortened result fits, and is either whole or names the way to the rest", () => {
  fc.assert(
    fc.property(longText, (text) => {
      const result = SuperviseOutput.shorten(text, "Read on.")
      expect(Buffer.byteLength(result)).toBeLessThanOrEqual(32_000)
      expect(result.split("\n").length).toBeLessThanOrEqual(1_500)
      expect(result === text || result.endsWith("\n[Shortened. Read on.]")).toBe(true)
    }),
    seeded,
  )
})

test("an error fits as JSON too, and keeps its cause and its next step", () => {
  fc.assert(
    fc.property(fc.oneof(longText, fc.constant("\u0001".repeat(40_000))), (quoted) => {
      const message = SuperviseOutput.shortenError(`The cause\n${quoted}\nThe next step`)
      expect(Buffer.byteLength(JSON.stringify({ error: { message } }))).toBeLessThanOrEqual(32_000)
      expect(message).toMatch(/^The cause\n[^]*\nThe next step$/)
    }),
    seeded,
  )
})
