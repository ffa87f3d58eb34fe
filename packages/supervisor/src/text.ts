export * as SubagentText from "./text.js"

import { Duration } from "effect"
import { inert } from "#api/escape"

export { inert }

const splitsCharacter = (text: string, index: number) => (text.codePointAt(index - 1) ?? 0) > 0xffff

/** The first `length` UTF-16 units of a text, never half a character. */
export const head = (text: string, length: number): string =>
  text.slice(0, splitsCharacter(text, length) ? length - 1 : length)

export const excerpt = (text: string, length: number): string =>
  text.length <= length ? text : `${head(text, length - 1)}…`

/** JSON on one line. `JSON.stringify` alone leaves some line breaks and control characters as they are. */
export const json = (value: unknown): string => inert(JSON.stringify(value))

/** The start of an untrusted text, in quotes and safe to put in one of our lines. */
export const quote = (text: string, length: number): string => json(excerpt(text, length))

export interface Size {
  readonly bytes: number
  readonly lines: number
}

/** What one page of a reading can hold. */
export const PAGE: Size = { bytes: 31_000, lines: 1_490 }

/** How many lines from the start fit in a page that already holds `taken` bytes. At least one does. */
export function fitting(lines: readonly string[], taken = 0): number {
  const used = { bytes: taken }
  const over = lines.findIndex(
    (line, index) => (used.bytes += Buffer.byteLength(line) + 1) > PAGE.bytes || index >= PAGE.lines,
  )
  return over < 0 ? lines.length : Math.max(1, over)
}

export const size = (text: string): Size => ({ bytes: Buffer.byteLength(text), lines: text.split("\n").length })

export function exceeds(text: string, room: Size): boolean {
  const { bytes, lines } = size(text)
  return bytes > room.bytes || lines > room.lines
}

/**
 * The longest start or end of a text that fits, never half a character. Its cost depends on the size of the result, not
 * of the text.
 */
export function fit(text: string, room: Size, side: "start" | "end"): string {
  const window = side === "start" ? head(text, Math.max(0, room.bytes)) : tail(text, Math.max(0, room.bytes))
  const characters = side === "start" ? [...window] : [...window].toReversed()
  const used = { bytes: 0, lines: 1, length: 0 }
  for (const character of characters) {
    used.bytes += Buffer.byteLength(character)
    used.lines += character === "\n" ? 1 : 0
    if (used.bytes > room.bytes || used.lines > room.lines) break
    used.length += character.length
  }
  return side === "start" ? text.slice(0, used.length) : text.slice(text.length - used.length)
}

/** The last `length` UTF-16 units of a text, never half a character. */
export function tail(text: string, length: number): string {
  const start = Math.max(0, text.length - length)
  return text.slice(splitsCharacter(text, start) ? start + 1 : start)
}

export const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? "" : "s"}`

/** Milliseconds as whole seconds, such as "1m 30s". The least is "1s". */
export const duration = (ms: number): string => Duration.format(Duration.seconds(Math.max(1, Math.round(ms / 1000))))

/** A model as settings and tools name it. */
export const modelName = (model: { readonly providerID: string; readonly id: string }): string =>
  `${model.providerID}/${model.id}`
