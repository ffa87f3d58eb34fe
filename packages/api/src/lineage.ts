/**
 * The value of `metadata.lineage` on every event about a descendant. It is added as the event goes out, and is never
 * stored. An event is about the session in `data.sessionID`, or else in a `sessionID` up to two objects deeper. A
 * shell's events are about its owner. On `session.forked`, `data.parentID` is the source, while the lineage has the
 * copy's parent.
 */
export interface Lineage {
  readonly sessionID: string
  readonly parentID: string
  readonly rootSessionID: string
}

/** The lineage of an event, or undefined when it is about a root or about no session. */
export const lineageOf = (event: object): Lineage | undefined =>
  (event as { readonly metadata?: { readonly lineage?: Lineage } }).metadata?.lineage

/**
 * `busy` and `idle` never come twice in a row. `retry` comes once for each attempt, from 2, and `next` is in epoch ms.
 * A status follows the event that caused it, and never follows `session.deleted`.
 */
export type SessionStatus =
  | { readonly type: "busy" }
  | { readonly type: "retry"; readonly attempt: number; readonly message: string; readonly next: number }
  | { readonly type: "idle" }

/** The data of `session.status`. The published Effect client drops the last two fields; `lineageOf` works there too. */
export interface SessionStatusData {
  readonly sessionID: string
  readonly status: SessionStatus
  readonly parentID?: string
  readonly rootSessionID?: string
}
