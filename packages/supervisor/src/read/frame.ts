export * as SubagentFrame from "./frame.js"

import { randomBytes } from "node:crypto"
import { SubagentText } from "../text.js"

/** One piece of a transcript. The label is ours and is one line; the text is a child's, and is never changed. */
export interface Block {
  readonly label: string
  /** When its message was created, in ISO form. */
  readonly time?: string
  readonly messageID?: string
  readonly text?: string
  /**
   * Marks a tool's output, and says which part an excerpt keeps: the start, or the end if the tool has not finished.
   */
  readonly output?: "start" | "end"
  /** The length of the whole text, when this is only its start. */
  readonly total?: number
}

const OUTPUT_EXCERPT = 500
const TAG_BYTES = "<data-00000000>\n\n</data-00000000>\n".length
// Room for the note that a split adds to a label.
const SPLIT_NOTE_BYTES = 80

/** Cuts a long output down to an excerpt. What a child wrote itself stays whole. */
export function abridge<B extends Block>(block: B): B {
  if (!block.output || block.total !== undefined || block.text === undefined || block.text.length <= OUTPUT_EXCERPT)
    return block
  const text = (block.output === "end" ? SubagentText.tail : SubagentText.head)(block.text, OUTPUT_EXCERPT)
  const amount = `${block.output === "end" ? "last " : ""}${text.length}`
  return {
    ...block,
    label: `${block.label} | excerpt: ${amount} of ${block.text.length} characters, full=true gives all`,
    text,
  }
}

const heading = (block: Block) => `[${block.time ? `${block.time} ${block.messageID} ` : ""}${block.label}]`

function unusedTag(blocks: readonly Block[]): string {
  const tag = `data-${randomBytes(4).toString("hex")}`
  return blocks.some((block) => block.text?.includes(tag)) ? unusedTag(blocks) : tag
}

/** Puts each text between random tags that none of them contains, so that no text can pass for a label or a cursor. */
export function render(blocks: readonly Block[]): string {
  const tag = unusedTag(blocks)
  return blocks
    .map((block) =>
      block.text === undefined ? heading(block) : `${heading(block)}\n<${tag}>\n${block.text}\n</${tag}>`,
    )
    .join("\n")
}

const overhead = (block: Block): SubagentText.Size => ({
  bytes: Buffer.byteLength(heading(block)) + 1 + (block.text === undefined ? 0 : TAG_BYTES + SPLIT_NOTE_BYTES),
  lines: block.text === undefined ? 1 : 3,
})

/** What fits of a block in `room`: all of it, the end of its text, or nothing. */
function end(block: Block, room: SubagentText.Size) {
  const fixed = overhead(block)
  const left = { bytes: room.bytes - fixed.bytes, lines: room.lines - fixed.lines }
  if (left.bytes < 0 || left.lines < (block.text === undefined ? 0 : 1)) return undefined
  if (block.text === undefined) return { whole: true, text: undefined, left }
  const own = block.text.length <= left.bytes ? SubagentText.size(block.text) : undefined
  const whole = own !== undefined && own.bytes <= left.bytes && own.lines <= left.lines
  if (whole) return { whole, text: block.text, left: { bytes: left.bytes - own.bytes, lines: left.lines - own.lines } }
  const text = SubagentText.fit(block.text, left, "end")
  return text === "" ? undefined : { whole, text, left }
}

/** How many blocks from the start fit in `room` whole. At least one does. */
export function fitting(blocks: readonly Block[], room: SubagentText.Size): number {
  const left = { ...room }
  const over = blocks.findIndex((block) => {
    const { bytes, lines } = SubagentText.size(block.text ?? "")
    left.bytes -= bytes + overhead(block).bytes - SPLIT_NOTE_BYTES
    left.lines -= lines + overhead(block).lines
    return left.bytes < 0 || left.lines < 0
  })
  return over < 0 ? blocks.length : Math.max(1, over)
}

function shown<B extends Block>(block: B, text: string | undefined): B {
  if (text === undefined || block.text === undefined) return block
  const total = block.total ?? block.text.length
  if (text.length === total) return block
  const range = `${block.text.length - text.length + 1}-${block.text.length}`
  return { ...block, label: `${block.label} | characters ${range} of ${total}`, text }
}

/** Takes the newest blocks that fit in `room`. A text is split only when no page could hold it whole. */
export function take<B extends Block>(blocks: readonly B[], room: SubagentText.Size): { page: B[]; rest: B[] } {
  const rest = [...blocks]
  const page: B[] = []
  const space = { ...room }
  for (const block of blocks.toReversed()) {
    const fitted = end(block, space)
    if (!fitted || (!fitted.whole && page.length > 0 && end(block, room)?.whole)) break
    rest.pop()
    page.unshift(shown(block, fitted.text))
    Object.assign(space, fitted.left)
    if (fitted.whole || block.text === undefined) continue
    const text = block.text.slice(0, block.text.length - (fitted.text?.length ?? 0))
    rest.push({ ...block, text, total: block.total ?? block.text.length })
    break
  }
  return { page, rest }
}
