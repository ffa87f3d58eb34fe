export * as ChangesNotice from "./notice.js"

import { Clock, Effect } from "effect"
import { SubagentNotice } from "../delivery/notice.js"
import { SubagentOutbox } from "../delivery/outbox.js"
import type { SubagentRows } from "../store/rows.js"
import { ChangesMove } from "./move.js"

export const moved = (what: string, files: readonly string[]): string =>
  `${what} ${ChangesMove.named(files)}. Read those files again before you rely on them.`

/** Makes a function that tells a child's parent what has become of that child's changes, and does not wake it. */
export const teller = SubagentOutbox.Service.useSync((outbox) =>
  Effect.fnUntraced(function* (row: SubagentRows.Row, kind: string, text: string) {
    if (!row.parentID) return
    yield* outbox.send({
      id: SubagentNotice.id(row.id, yield* Clock.currentTimeMillis, kind),
      about: SubagentNotice.about(row, row.parentID),
      notice: { state: "alert", kind, text },
      wake: false,
    })
  }),
)
