export * as StockSessions from "./sessions.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import type { Session } from "@opencode/schema/session"
import type { SessionInbox } from "@opencode/schema/session-inbox"
import type { SessionMessage } from "@opencode/schema/session-message"
import { Clock, Data, DateTime, Effect } from "effect"
import type { Hooks } from "#api/hooks"
import type { Event, NotFound, Sessions } from "#api/powers"
import { SubagentHistory } from "../../read/history.js"
import { SubagentRows } from "../../store/rows.js"
import { StockNotes } from "./notes.js"

const EVERY_SESSION = 1_000_000

class NeedsBinary extends Data.TaggedError("NeedsBinary") {}
class ForkEmpty extends Data.TaggedError("Session.ForkEmptyError") {}

/** Stock's types say nothing of how its calls fail. They fail as the server's own do. */
const typed = <A>(call: Effect.Effect<A, unknown>) => call as Effect.Effect<A, NotFound>

const UNREADABLE =
  "Stock opencode lets no plugin read what came before this compaction: that needs the opencode-supervise binary. opencode's own clients show it."

/** A reading that begins at a compaction says that there is more. */
function withStart(messages: SessionMessage.Info[]): SessionMessage.Info[] {
  const [first] = messages
  if (first?.type !== "compaction") return messages
  const id = first.id.slice(0, -1) as SessionMessage.ID
  const metadata = { [SubagentHistory.HIDDEN]: true }
  return [{ type: "synthetic", id, time: { created: first.time.created }, text: UNREADABLE, metadata }, ...messages]
}

/** The calls on sessions that have nothing to do with a run. */
export function make({ session }: Context, hooks: Hooks.Interface) {
  const notes = StockNotes.make()
  /** No call reads an inbox, so this has what the events have told since the plugin was loaded. */
  const inboxes = new Map<string, Map<string, SessionInbox.Info>>()
  const awaiting = new Map<string, () => void>()
  /** A reading goes page by page, and each page needs the whole context. */
  const latest: { sessionID?: string; at?: number; messages?: SessionMessage.Info[] } = {}

  const get: Sessions["get"] = (sessionID) => typed(session.get({ sessionID }))
  const context: Sessions["context"] = (sessionID) =>
    Effect.map(typed(session.context({ sessionID })), (all) => [...all])

  /** Only what came after the last compaction can be read. */
  const stored = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const now = yield* Clock.currentTimeMillis
    if (latest.sessionID === sessionID && latest.messages && Math.abs(now - (latest.at ?? 0)) < 500)
      return latest.messages
    Object.assign(latest, { sessionID, at: now, messages: undefined })
    // Nothing can be read past a damaged message, as is so elsewhere of one that is not JSON.
    const messages = yield* Effect.catchTag(context(sessionID), "Session.MessageDecodeError", Effect.die)
    if (latest.sessionID === sessionID) latest.messages = messages
    return messages
  })

  const history = (sessionID: Session.ID) =>
    Effect.map(stored(sessionID), (all) => notes.inHistory(sessionID, withStart(all)))

  const take = (sessionID: string, inboxID: string) =>
    inboxes.get(sessionID)?.delete(inboxID) && inboxes.get(sessionID)?.size === 0 && inboxes.delete(sessionID)

  function see(event: Event): void {
    if ("durable" in event && Object(event.data).sessionID === latest.sessionID) latest.sessionID = undefined
    switch (event.type) {
      case "session.inbox.enqueued": {
        const { sessionID, inboxID: id, item } = event.data
        const info = { ...item, id, sessionID, time: { created: DateTime.makeUnsafe(event.created) } }
        inboxes.set(sessionID, (inboxes.get(sessionID) ?? new Map()).set(id, info))
        return awaiting.get(sessionID)?.()
      }
      case "session.inbox.delivered":
      case "session.inbox.cancelled":
        return void take(event.data.sessionID, event.data.inboxID)
      case "session.revert.committed":
      case "session.deleted":
        return void inboxes.delete(event.data.sessionID)
    }
  }

  /** Waits until something is in the inbox of a session. Only its own run waits for that. */
  const input = (sessionID: string) =>
    Effect.callback<void>((resume) => {
      awaiting.set(sessionID, () => resume(Effect.void))
      if (inboxes.has(sessionID)) resume(Effect.void)
    }).pipe(Effect.ensuring(Effect.sync(() => awaiting.delete(sessionID))))

  const calls = {
    get,
    context,
    list: ({ parentID, project, limit = EVERY_SESSION }) =>
      Effect.map(Effect.orDie(session.list({ limit, parentID, ...(project && { project }) })), ({ data }) => data),
    // A new child has no history. Its prompt quotes that of its source.
    fork: Effect.fnUntraced(function* ({ sessionID, parentID }) {
      const { title, agent, model, permissions, metadata } = yield* get(sessionID)
      if ((yield* history(sessionID)).length === 0) return yield* new ForkEmpty()
      const copy = {
        title: `${title ?? "Subagent"} (fork)`,
        metadata: { ...metadata, [SubagentRows.FORKED]: { sourceID: sessionID, under: parentID ?? null } },
      }
      return yield* typed(session.create({ ...copy, parentID, agent, model, permissions }))
    }),
    remove: (sessionID) => Effect.andThen(hooks.trigger("remove", { sessionID }), typed(session.remove({ sessionID }))),
    switchModel: (change) => typed(session.switchModel(change)),
    setPermissions: (change) => typed(session.update(change)),
    messages: ({ sessionID, before, type, limit = Infinity }) =>
      Effect.map(history(sessionID), (all) => {
        const end = before === undefined ? all.length : all.findIndex(({ id }) => id === before)
        const earlier = all.slice(0, Math.max(0, end)).filter((each) => !type || each.type === type)
        return earlier.toReversed().slice(0, limit)
      }),
    message: ({ sessionID, messageID }) =>
      Effect.orElseSucceed(
        Effect.map(history(sessionID), (all) => all.find(({ id }) => id === messageID)),
        () => undefined,
      ),
    inbox: (sessionID) => Effect.sync(() => [...(inboxes.get(sessionID)?.values() ?? [])]),
    inboxSizes: Effect.sync(() => new Map([...inboxes].map(([id, items]) => [id, items.size]))),
    cancelInbox: () => Effect.fail(new NeedsBinary()),
    prompt: (prompt) => typed(session.prompt(prompt)),
  } satisfies Partial<Sessions>

  return { calls, see, input, notes }
}

export type Interface = ReturnType<typeof make>
