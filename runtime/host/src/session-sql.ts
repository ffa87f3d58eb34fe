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

/** Only in the binary, which lends us its own table. */
export function lend(theirs: typeof SessionTable) {
  SessionTable = theirs
}
