export * as StockSessions from "./sessions.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import type { Session } from "@opencode/schema/session"
import type { SessionInbox } from "@opencode/schema/session-inbox"
import type { SessionMessage } from "@opencode/schema/session-message"
import { Clock, Data, DateTime, Effect, Schedule } from "effect"
import type { Hooks } from "#api/hooks"
import type { Event, NotFound, Sessions } from "#api/powers"
import { SubagentRows } from "../../store/rows.js"

const EVERY_SESSION = 1_000_000
// opencode sends its own notice of a child at about the moment at which ours is ready.
const NOTICE_WITHIN = "500 millis"

class NeedsBinary extends Data.TaggedError("NeedsBinary") {}

/** Stock's types say nothing of how its calls fail. They fail as the server's own do. */
const typed = <A>(call: Effect.Effect<A, unknown>) => call as Effect.Effect<A, NotFound>

/** The calls on sessions that have nothing to do with a run. */
export function make({ session }: Context, hooks: Hooks.Interface) {
  /** No call reads an inbox, so this has what the events have told since the plugin was loaded. */
  const inboxes = new Map<string, Map<string, SessionInbox.Info>>()
  /** When opencode last sent a notice of its own about each child. */
  const noticed = new Map<unknown, number>()
  const sending = new Set<string>()
  /** A reading goes page by page, and each page needs the whole context. */
  const latest: { sessionID?: string; at?: number; messages?: SessionMessage.Info[] } = {}

  const get: Sessions["get"] = (sessionID) => typed(session.get({ sessionID }))
  const context: Sessions["context"] = (sessionID) =>
    Effect.map(typed(session.context({ sessionID })), (all) => [...all])

  /** Only what came after the last compaction can be read. */
  const history = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const now = yield* Clock.currentTimeMillis
    if (latest.sessionID === sessionID && latest.messages && Math.abs(now - (latest.at ?? 0)) < 500)
      return latest.messages
    Object.assign(latest, { sessionID, at: now, messages: undefined })
    // Nothing can be read past a damaged message, as is so elsewhere of one that is not JSON.
    const messages = yield* Effect.catchTag(context(sessionID), "Session.MessageDecodeError", Effect.die)
    if (latest.sessionID === sessionID) latest.messages = messages
    return messages
  })

  const take = (sessionID: string, inboxID: string) =>
    inboxes.get(sessionID)?.delete(inboxID) && inboxes.get(sessionID)?.size === 0 && inboxes.delete(sessionID)

  function see(event: Event): Effect.Effect<void> | undefined {
    if ("durable" in event && Object(event.data).sessionID === latest.sessionID) latest.sessionID = undefined
    switch (event.type) {
      case "session.inbox.enqueued": {
        const { sessionID, inboxID: id, item } = event.data
        const info = {
          ...item,
          id,
          sessionID,
          time: { created: DateTime.makeUnsafe(event.created) },
        } as SessionInbox.Info
        inboxes.set(sessionID, (inboxes.get(sessionID) ?? new Map()).set(id, info))
        const metadata = item.type === "synthetic" ? item.payload.metadata : undefined
        if (metadata?.source === "subagent" && !sending.delete(id)) noticed.set(metadata.childID, event.created)
        return
      }
      case "session.inbox.delivered":
      case "session.inbox.cancelled":
        return void take(event.data.sessionID, event.data.inboxID)
      case "session.revert.committed":
      case "session.deleted":
        return void (inboxes.delete(event.data.sessionID), noticed.delete(event.data.sessionID))
      // No hook comes before an undo is committed, but it is staged first.
      case "session.revert.staged":
        return hooks.trigger("revert", { sessionID: event.data.sessionID, messageID: event.data.revert.messageID })
    }
  }

  const calls = {
    get,
    context,
    list: ({ parentID, project, limit = EVERY_SESSION }) =>
      Effect.map(Effect.orDie(session.list({ limit, parentID, ...(project && { project }) })), ({ data }) => data),
    // A new child has no history. Its prompt quotes that of its source.
    fork: Effect.fnUntraced(function* ({ sessionID, parentID }) {
      const { title, agent, model, permissions, metadata } = yield* get(sessionID)
      const copy = {
        title: `${title ?? "Subagent"} (fork)`,
        metadata: { ...metadata, [SubagentRows.FORKED]: { sourceID: sessionID, under: parentID ?? null } },
      }
      return yield* typed(session.create({ ...copy, parentID, agent, model, permissions }))
    }),
    remove: (sessionID) => Effect.andThen(hooks.trigger("remove", { sessionID }), typed(session.remove({ sessionID }))),
    switchModel: (input) => typed(session.switchModel(input)),
    setPermissions: (input) => typed(session.update(input)),
    messages: ({ sessionID, before, type, limit = Infinity }) =>
      Effect.map(history(sessionID), (all) => {
        const end =
          before === undefined
            ? all.length
            : Math.max(
                0,
                all.findIndex(({ id }) => id === before),
              )
        return all
          .slice(0, end)
          .filter((each) => !type || each.type === type)
          .toReversed()
          .slice(0, limit)
      }),
    message: ({ sessionID, messageID }) =>
      Effect.orElseSucceed(
        Effect.map(history(sessionID), (all) => all.find(({ id }) => id === messageID)),
        () => undefined,
      ),
    inbox: (sessionID) => Effect.sync(() => [...(inboxes.get(sessionID)?.values() ?? [])]),
    inboxSizes: Effect.sync(() => new Map([...inboxes].map(([id, items]) => [id, items.size]))),
    cancelInbox: () => Effect.fail(new NeedsBinary()),
    prompt: (input) => typed(session.prompt(input)),
    synthetic: (input) =>
      Effect.suspend(() => {
        if (input.id && !input.resume) sending.add(input.id)
        return typed(session.synthetic(input))
      }),
  } satisfies Partial<Sessions>

  const reported = (childID: string, since: number) =>
    Effect.sync(() => (noticed.get(childID) ?? -1) >= since && noticed.delete(childID)).pipe(
      Effect.repeat({ until: (seen) => seen, schedule: Schedule.spaced("25 millis") }),
      Effect.timeoutOption(NOTICE_WITHIN),
      Effect.map((seen) => seen._tag === "Some"),
    )

  return { calls, see, reported }
}
