export * as SubagentHistory from "./history.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { DateTime, Effect } from "effect"
import type { Session } from "@opencode/schema/session"
import type { NotFound, Undecodable } from "#api/powers"
import type { Host } from "../host/host.js"
import type { RunEnding } from "../run/ending.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"

const BATCH = 20
const MAX_BATCH = 100
const DAMAGE = "subagent.damage"
/** In the metadata of a message that stands in for all that came before a compaction. */
export const HIDDEN = "subagent.hidden"

export const createdAt = (message: SessionMessage.Info): number => DateTime.toEpochMillis(message.time.created)

export const toolCalls = (message: SessionMessage.Info): SessionMessage.AssistantTool[] =>
  message.type === "assistant" ? message.content.filter((part) => part.type === "tool") : []

/** Whether a call's input never arrived whole, so that the call did not run. */
export const isCut = (call: SessionMessage.AssistantTool): boolean => call.time.ran === undefined

/** Whether such a call was not really cut: the model ended it, but its input is not valid JSON. */
export const isMalformed = ({ state }: SessionMessage.AssistantTool): boolean =>
  state.status === "error" && state.error.type === "tool.input-json"

type Metadata = Readonly<Record<string, unknown>> | undefined

/** How a call that returned a result was ended early, by the metadata of that result. */
export function endedEarly(metadata: Metadata) {
  if (metadata?.timeout === true) return { timedOut: true, cause: "Timed out before completion" }
  return typeof metadata?.signal === "string" ? { timedOut: false, cause: `Killed by ${metadata.signal}` } : undefined
}

/**
 * Why a shell command did not run to its end. opencode stores such a call as a success. Other tools are left out,
 * because a `subagent_wait` that times out has lost nothing.
 */
export const killed = (tool: string, metadata: Metadata): string | undefined =>
  tool === "shell" ? endedEarly(metadata)?.cause : undefined

/** Whether the model finished this step. After a crash, the next step closes the open one without a `finish`. */
export const isWhole = (message: SessionMessage.Assistant): boolean =>
  message.time.completed !== undefined && message.finish !== undefined && message.error === undefined

/**
 * Stands in for a stored message that opencode cannot read. Its text says so, and its time means nothing. If the
 * message only fails its schema, opencode gives its ID, and reading goes on past it. If it is not JSON, opencode gives
 * no ID, so nothing older can be reached. Such a stand-in is called a barrier.
 */
const standIn = (id: SessionMessage.ID | undefined): SessionMessage.Info => ({
  id: id ?? ("msg_unknown" as SessionMessage.ID),
  type: "system",
  text: id ? "message that could not be read" : "message that could not be read, nor any before it",
  metadata: { [DAMAGE]: id ? "skipped" : "barrier" },
  time: { created: DateTime.nowUnsafe() },
})

export const isDamaged = (message: SessionMessage.Info): boolean =>
  message.type === "system" && message.metadata?.[DAMAGE] !== undefined

export const isBarrier = (message: SessionMessage.Info): boolean =>
  message.type === "system" && message.metadata?.[DAMAGE] === "barrier"

export const isCompaction = (message: SessionMessage.Info): boolean =>
  message.type === "compaction" && message.status === "completed"

/** Two readings of one history, which may overlap. */
export function joined(earlier: readonly SessionMessage.Info[] = [], later: readonly SessionMessage.Info[]) {
  return [...new Map([...earlier, ...later].map((message) => [message.id, message])).values()]
}

export interface Range {
  /** Absent for the newest messages. */
  readonly before?: SessionMessage.ID
  /** The range ends with the message `before` itself. */
  readonly inclusive?: boolean
  readonly limit?: number
}

type Batch = Range & { readonly sessionID: Session.ID; readonly limit: number }

export const unlessDamaged = <A>(read: Effect.Effect<A, NotFound | Undecodable>) =>
  SubagentRetry.orDamaged(
    Effect.catchTag(read, "Session.MessageDecodeError", () => Effect.undefined),
    undefined,
  )

// A damaged message fails its whole batch. Going one at a time loses only that message.
const singly = Effect.fnUntraced(function* (sessions: Host.Sessions, range: Batch) {
  const found: SessionMessage.Info[] = []
  while (found.length < range.limit && !found.some(isBarrier)) {
    const one = sessions.messages({ ...range, before: found.at(-1)?.id ?? range.before, limit: 1 })
    const read = Effect.catchTag(one, "Session.MessageDecodeError", (error) =>
      Effect.succeed([standIn(error.messageID)]),
    )
    const [message] = yield* SubagentRetry.orDamaged(read, [standIn(undefined)])
    if (!message) break
    found.push(message)
  }
  return found
})

/** Up to `limit` messages from before `before`, oldest first, and whether there are more. */
export const page = Effect.fnUntraced(function* (
  sessions: Host.Sessions,
  input: Range & { readonly sessionID: Session.ID },
) {
  const limit = Math.min(input.limit ?? BATCH, MAX_BATCH)
  const { sessionID, before } = input
  const last = before && input.inclusive && (yield* unlessDamaged(sessions.message({ sessionID, messageID: before })))
  const range = { ...input, limit: last ? limit : limit + 1 }
  const older = (yield* unlessDamaged(sessions.messages(range))) ?? (yield* singly(sessions, range))
  const found = last ? [last, ...older] : older
  return { messages: found.slice(0, limit).toReversed(), more: found.length > limit }
})

/** Reads backwards until `start` finds the index of the first message that is wanted. Oldest first. */
export const backTo = Effect.fnUntraced(function* (
  sessions: Host.Sessions,
  sessionID: Session.ID,
  start: (messages: readonly SessionMessage.Info[]) => number,
  before?: SessionMessage.ID,
) {
  const messages: SessionMessage.Info[] = []
  while (true) {
    const older = yield* page(sessions, { sessionID, before: messages[0]?.id ?? before })
    messages.unshift(...older.messages)
    const index = start(messages)
    if (index >= 0 || !older.more) return messages.slice(Math.max(0, index))
  }
})

/** The newest message of a type, unless it is damaged or the session is gone. */
export const latest = <Type extends SessionMessage.Info["type"]>(
  sessions: Host.Sessions,
  sessionID: Session.ID,
  type: Type,
) =>
  unlessDamaged(sessions.messages({ sessionID, type, limit: 1 })).pipe(
    Effect.map((found) => found?.[0] as Extract<SessionMessage.Info, { type: Type }> | undefined),
    Effect.orElseSucceed(() => undefined),
  )

/** The model of a session's latest step. */
export const lastModel = (sessions: Host.Sessions, sessionID: Session.ID) =>
  Effect.map(latest(sessions, sessionID, "assistant"), (step) => step && SubagentText.modelName(step.model))

/** Why its last run failed, if opencode says that it did. */
export const failure = (
  sessions: Host.Sessions,
  row: SubagentRows.Row,
): Effect.Effect<RunEnding.Failure | undefined> =>
  row.outcome === "failed" ? Effect.map(latest(sessions, row.id, "idle"), (marker) => marker?.error) : Effect.undefined

/** What a session has yet to read, oldest first. Nothing if that is damaged, or the session is gone. */
export const inbox = (sessions: Host.Sessions, sessionID: Session.ID) =>
  SubagentRetry.orDamaged(
    Effect.orElseSucceed(sessions.inbox(sessionID), () => []),
    [],
  )

/** What the session's model is given. Undefined if a message of it is damaged: opencode then fails every step. */
export const context = (sessions: Host.Sessions, sessionID: Session.ID) => unlessDamaged(sessions.context(sessionID))

/**
 * The messages of a session's last run, oldest first, or those of the run with these steps. They include the messages
 * of the run before it, if a crash cut that one off. Fails if a barrier hides where the run began.
 */
export const lastRun = Effect.fnUntraced(function* (
  sessions: Host.Sessions,
  row: SubagentRows.Row,
  steps?: { readonly first: SessionMessage.ID; readonly last: SessionMessage.ID },
) {
  // A run mostly starts after an idle marker. No marker follows what a fork copied, or a run that a rejected ask ended,
  // so the time is a boundary too.
  const own = steps ? undefined : SubagentRows.lastRun(row).recorded?.startedAt
  const earlier = SubagentRows.runs(row).filter((each) => each.startedAt !== own)
  // So is a result that was given for a cut-off run before this one.
  const { toldAt = 0 } = row.ledger
  const told = steps || toldAt < (own ?? 0) ? toldAt : 0
  const since = Math.max(row.created, told, ...earlier.map((each) => each.endedAt ?? each.declinedAt ?? 0))
  const found = yield* backTo(sessions, row.id, (messages) => {
    const first = steps ? messages.findIndex((message) => message.id === steps.first) : messages.length
    const boundary = messages
      .slice(0, Math.max(0, first))
      .findLastIndex((message, index) =>
        message.type === "assistant"
          ? createdAt(message) < since
          : message.type === "idle" && index < messages.length - 1,
      )
    return boundary < 0 ? -1 : boundary + 1
  })
  const run = found.slice(0, found.findIndex((message) => message.id === steps?.last) + 1 || undefined)
  if (run.some(isBarrier)) return yield* Effect.fail(new Error("A stored message of its last run is damaged"))
  return run
})
