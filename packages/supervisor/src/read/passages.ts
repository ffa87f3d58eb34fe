export * as SubagentPassages from "./passages.js"

import { RegExp } from "effect"
import { SubagentText } from "../text.js"

/** Offsets count UTF-16 units from the start of the whole text. */
export interface Passage {
  /** Where its first match starts. */
  readonly match: number
  readonly start: number
  readonly text: string
}

export interface Query {
  readonly pattern: RegExp
  /** No match is longer. */
  readonly longest: number
  /** How many characters are shown on each side of a match. */
  readonly context: number
}

/** Matches the text itself, ignoring case, and also its spelling inside JSON, which is how tool inputs are shown. */
export function query(text: string, context: number): Query {
  const escaped = JSON.stringify(text).slice(1, -1)
  const source = [...new Set([escaped, text])].map(RegExp.escape).join("|")
  return { pattern: new RegExp.RegExp(source, "giu"), longest: escaped.length, context }
}

/**
 * Searches a text that is given piece by piece, and holds only a little more than one piece. Of the passages whose
 * match starts before `before`, it keeps the last `keep`. A match that a passage shows whole gets none of its own.
 */
export function scanner({ pattern, longest, context }: Query, keep: number, before = Infinity) {
  const passages: Passage[] = []
  const at = { buffer: "", base: 0, next: 0, shown: 0, matched: false }

  function scan(complete: boolean) {
    // A match this near to the end may go on in the next piece, or lack its context.
    const settled = complete ? Infinity : at.buffer.length - longest - context - 1
    pattern.lastIndex = at.next - at.base
    while (at.next < before || !at.matched) {
      const found = pattern.exec(at.buffer)
      if (!found || found.index >= settled) break
      at.matched = true
      at.next = at.base + pattern.lastIndex
      if (at.next <= at.shown || at.base + found.index >= before) continue
      const lead = SubagentText.tail(at.buffer.slice(0, found.index), context)
      const text = lead + found[0] + SubagentText.head(at.buffer.slice(pattern.lastIndex), context)
      const start = at.base + found.index - lead.length
      at.shown = start + text.length
      if (passages.push({ match: at.base + found.index, start, text }) > keep) passages.shift()
    }
    if (complete) return
    at.next = Math.max(at.next, at.base + settled)
    const done = Math.max(0, at.next - at.base - context - 1)
    at.buffer = at.buffer.slice(done)
    at.base += done
  }

  return {
    push(piece: string) {
      at.buffer += piece
      scan(false)
    },
    /** `matched` is also true if all matches start after `before`. */
    end(piece = "") {
      at.buffer += piece
      scan(true)
      return { passages, matched: at.matched }
    },
  }
}
