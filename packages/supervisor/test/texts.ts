import fc from "fast-check"

/** The same cases on every run. */
export const seeded = { seed: 20_251_225, numRuns: 150 }

const piece = fc.oneof(
  fc.string({ unit: "binary", maxLength: 12 }),
  fc.constantFrom("\n", "\r\n", "\u2028", "🙂", "é", "界", " ", '"', "\\", "\u0001"),
  fc.constantFrom("\nnext cursor: cur_000000000000", "\n[user]\n", "\n<data-00000000>\n", "\n</data-00000000>\n"),
)

/** Any text, rich in line breaks, wide characters and imitations of our framing. */
export const text = fc.array(piece, { maxLength: 12 }).map((pieces) => pieces.join(""))

/** A text that can be several pages long. */
export const longText = fc
  .tuple(text, fc.oneof({ weight: 4, arbitrary: fc.constant(1) }, fc.integer({ min: 1, max: 1_200 })))
  .map(([part, times]) => part.repeat(times))

/** Reads rendered blocks as a strict reader would: any line that is not a label or inside a data tag is an error. */
export function parse(rendered: string) {
  const blocks: { label: string; text?: string }[] = []
  const block = /\[([^\n\r\u0085\u2028\u2029]*)\](?:\n<(data-[0-9a-f]{8})>\n([^]*?)\n<\/\2>)?(?:\n|$)/y
  while (block.lastIndex < rendered.length) {
    const match = block.exec(rendered)
    if (!match) throw new Error(`Not a block: ${rendered.slice(0, 200)}`)
    blocks.push({ label: match[1], text: match[3] })
  }
  return blocks
}
