/** What opencode sends over HTTP, typed as far as the lab itself reads it. */

// oxlint-disable-next-line typescript/no-explicit-any -- the payloads are opencode's, and tests assert on their shape
export type Json = any

export interface Event {
  id: string
  type: string
  created: number
  data: Json
  metadata?: Json
  location?: { directory: string }
}

export interface Notice {
  id: string
  text: string
  childID: string
  state: string
  /** False while it waits in the parent's inbox. */
  delivered: boolean
}

/** A message or an inbox payload about a child: a result, or an alert such as a stall. */
export const isNotice = (item: Json) => ["subagent", "subagent-alert"].includes(item.metadata?.source)

export const isRunEnd = (event: Event) => /^session\.execution\.(succeeded|failed|interrupted)$/.test(event.type)

export const isStepEnd = (event: Event) => /^session\.step\.(ended|failed)$/.test(event.type)

export const isToolEnd = (event: Event) => /^session\.tool\.(success|failed)$/.test(event.type)

/** The first such event of a call names its child, or says that it has ended without one. */
export const namesChild = (event: Event) => Boolean(event.data.metadata?.sessionID) || isToolEnd(event)

export const sessionOf = (event: Event): string | undefined =>
  event.data?.sessionID ?? event.data?.form?.sessionID ?? event.data?.info?.metadata?.sessionID
