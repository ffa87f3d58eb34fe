/** The value of `metadata.lineage` on every event about a descendant. */
export interface Lineage {
  readonly sessionID: string
  readonly parentID: string
  readonly rootSessionID: string
}

/** The lineage of an event, or undefined when it is about a root or about no session. */
export const lineageOf = (event: object): Lineage | undefined =>
  (event as { readonly metadata?: { readonly lineage?: Lineage } }).metadata?.lineage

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
