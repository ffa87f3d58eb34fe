import type { Session } from "@opencode/schema/session"
import type { Column } from "./drizzle.js"

export let SessionTable: {
  readonly id: Column<Session.ID>
  readonly parent_id: Column<Session.ID | null>
}

/** The binary calls this to hand over its own table. Exported code imports upstream's instead. */
export function lend(theirs: typeof SessionTable) {
  SessionTable = theirs
}
