import { Schema } from "effect"

/** Without these in the event's schema, Promise plugins would not get them. */
export const ancestry = (host: { readonly SessionID: Schema.Top }): Schema.Struct.Fields => ({
  parentID: Schema.optionalKey(host.SessionID),
  rootSessionID: Schema.optionalKey(host.SessionID),
})
