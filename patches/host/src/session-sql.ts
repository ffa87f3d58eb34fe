import type { Location } from "@opencode/schema/location"
import type { Session } from "@opencode/schema/session"
import type { Column } from "./drizzle.js"

export let SessionTable: {
  readonly id: Column<Session.ID>
  readonly parent_id: Column<Session.ID | null>
  readonly title: Column<string | null>
  readonly directory: Column<string>
  readonly workspace_id: Column<NonNullable<Location.Ref["workspaceID"]> | null>
}

/** The binary calls this to hand over its own table. Exported code imports upstream's instead. */
export function lend(theirs: typeof SessionTable) {
  SessionTable = theirs
}
