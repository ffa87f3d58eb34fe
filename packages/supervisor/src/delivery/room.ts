export * as SubagentRoom from "./room.js"

import { Effect } from "effect"
import { SubagentText } from "../text.js"

/** What opencode lets one tool result add to a context, unless the user has set `tool_output`. */
const DEFAULT: SubagentText.Size = { bytes: 51_200, lines: 2_000 }

const share = (room: SubagentText.Size, part: number): SubagentText.Size => ({
  bytes: Math.floor(room.bytes * part),
  lines: Math.floor(room.lines * part),
})

/**
 * Cuts a text that is larger than a tool result may be, and names the file that has all of it. Its end stays too,
 * since an answer often closes with its conclusion. `save` writes a file that the parent may read, and gives its path.
 */
export const fit = Effect.fnUntraced(function* (
  text: string,
  chosen: Partial<SubagentText.Size> | undefined,
  save: (text: string) => Effect.Effect<string, unknown>,
) {
  const room = { bytes: chosen?.bytes ?? DEFAULT.bytes, lines: chosen?.lines ?? DEFAULT.lines }
  if (!SubagentText.exceeds(text, room)) return text
  const start = SubagentText.fit(text, share(room, 0.85), "start")
  const end = SubagentText.fit(text, share(room, 0.1), "end")
  const rest = yield* save(text).pipe(
    Effect.map((file) => `full output saved to ${file}`),
    Effect.tapError((error) => Effect.logWarning("could not save a subagent's long result", error)),
    Effect.orElseSucceed(() => "read all of it with session_messages, or ask the subagent for it"),
  )
  const omitted = SubagentText.count(text.length - start.length - end.length, "character")
  return `${start}\n[${omitted} left out; ${rest}]\n${end}`
})
