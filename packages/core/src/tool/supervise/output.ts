export * as SuperviseOutput from "./output.js"

import { SubagentText } from "../../subagent/text.js"

export const LIMIT: SubagentText.Size = { bytes: 32_000, lines: 1_500 }

/** What a body can take, beside a heading and a last line. */
export const ROOM: SubagentText.Size = { bytes: LIMIT.bytes - 1_000, lines: LIMIT.lines - 10 }

/** How many lines from the start fit in one result. */
export function fitting(lines: readonly string[]): number {
  const used = { bytes: 0 }
  const over = lines.findIndex(
    (line, index) => (used.bytes += Buffer.byteLength(line) + 1) > ROOM.bytes || index >= ROOM.lines,
  )
  return over < 0 ? lines.length : Math.max(1, over)
}

/** For a tool without a cursor: as much of the text as fits, and then how to get the rest. */
export function shorten(text: string, rest: string): string {
  const start = SubagentText.fit(text, ROOM, "start")
  return start.length === text.length ? text : `${start}\n[Shortened. ${rest}]`
}

/** `truncated` tells opencode that the result has been sized already, whatever limit the user has set. */
export const result = (content: string, metadata: Record<string, unknown> = {}) => ({
  content,
  metadata: { ...metadata, truncated: false },
})
