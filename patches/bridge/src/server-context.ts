export * as ServerContext from "./server-context.js"

import { Effect, Option, type Schema } from "effect"
import { Hooks } from "#api/hooks"
import type * as Powers from "#api/powers"
import { Bus } from "#host/bus"
import { Database } from "#host/database"
import { Job } from "#host/job"
import { Session } from "#host/session"
import { SessionEvent } from "#host/session-event"
import { SessionExecution } from "#host/session-execution"
import { SessionStore } from "#host/session-store"
import { ServerHooks } from "./server-hooks"
import { Turns } from "./turns"

const sessions = Effect.gen(function* () {
  const bus = yield* Bus.Service
  const theirs = yield* Session.Service
  const store = yield* SessionStore.Service
  const execution = yield* SessionExecution.Service
  const turns = yield* Turns.Service
  const sql = (yield* Database.Service).db.$client

  return {
    ...theirs,
    list: (filter) => store.list(filter.project ? filter : { parentID: filter.parentID, limit: filter.limit }),
    messages: ({ before, ...input }) => {
      const cursor = before && ({ id: before, direction: "next" } as const)
      const page = { ...input, order: "desc", cursor } as const
      // opencode's own call takes another query to see whether the session exists, which any message shows.
      return Effect.flatMap(store.messages(page), (found) =>
        found.length > 0 ? Effect.succeed(found) : theirs.messages(page),
      )
    },
    inboxSizes: sql
      .unsafe<{ id: string; size: number }>("select session_id as id, count(*) as size from session_inbox group by 1")
      .pipe(
        Effect.map((rows) => new Map(rows.map(({ id, size }) => [id, size]))),
        Effect.orDie,
      ),
    synthetic: (input) => theirs.synthetic(Object.assign({ [ServerHooks.OWN]: true }, input)),
    append: (sessionID, note, request) =>
      Effect.map(
        bus.publish(SessionEvent.Synthetic, { sessionID, ...note }),
        () => request && Hooks.insert(request, note),
      ),
    wait: execution.awaitIdle,
    resume: execution.resume,
    restart: turns.restart,
    close: Effect.fnUntraced(function* (sessionID, end) {
      if (yield* execution.isActive(sessionID)) return
      const { Succeeded, Failed, Interrupted } = SessionEvent.Execution
      const options = { commit: () => store.release(sessionID) }
      if (end === "succeeded") yield* bus.publish(Succeeded, { sessionID }, options)
      else if (end === "interrupted") yield* bus.publish(Interrupted, { sessionID, reason: "user" }, options)
      else yield* bus.publish(Failed, { sessionID, error: end }, options)
    }),
  } satisfies Powers.Sessions
})

const jobs = Effect.map(Job.Service, (theirs): Powers.Jobs => {
  const runsHere = ({ id, noticeID }: Pick<Powers.Job, "id" | "noticeID">) =>
    Effect.map(theirs.get(id), (job) => job?.notificationID === noticeID)
  return {
    cancel: (job) => Effect.asVoid(Effect.when(theirs.cancel(job.id), runsHere(job))),
    stored: theirs.pendingBackground.pipe(
      Effect.map((rows) =>
        rows.map((row) => ServerHooks.describe(row.id, row.notificationID, row.status, row.recovery)),
      ),
      Effect.flatMap(Effect.filter((job) => Effect.map(runsHere(job), (here) => !here))),
    ),
    discard: (job) => theirs.completeBackground(job.noticeID),
  }
})

/** The plugin's `storage`, with the same keys. Here a value that is not JSON is given as its text, and fails no scan. */
const storage = (pluginID: string) =>
  Effect.map(Database.Service, ({ db: { $client: sql } }): Powers.ServerContext["storage"] => {
    const space = `plugin:${[...pluginID].map((letter) => letter.charCodeAt(0).toString(16).padStart(4, "0")).join("")}:`
    const parse = (text: string): Schema.Json => Option.getOrElse(Option.liftThrowable(JSON.parse)(text), () => text)
    const done = <E>(statement: Effect.Effect<unknown, E>) => Effect.asVoid(Effect.orDie(statement))
    // opencode sends text with bound values. A template would have the runtime compile its SQL builder again and again.
    return {
      get: (key) =>
        Effect.map(
          Effect.orDie(sql.unsafe<{ value: string }>("select value from kv where key = ?", [space + key])),
          ([row]) => row && parse(row.value),
        ),
      set: (key, value) =>
        Effect.suspend(() =>
          done(
            sql.unsafe(
              `insert into kv (key, value, time_created, time_updated) values (?1, ?2, ?3, ?3)
              on conflict (key) do update set value = ?2, time_updated = ?3`,
              [space + key, JSON.stringify(value), Date.now()],
            ),
          ),
        ),
      remove: (key) => done(sql.unsafe("delete from kv where key = ?", [space + key])),
      scan: ({ prefix, after = "", limit = 100 }) =>
        sql
          .unsafe<{ key: string; value: string }>(
            "select key, value from kv where key >= ? and key > ? and key < ? order by key limit ?",
            [space + prefix, space + after, `${space + prefix}\u{10ffff}`, limit],
          )
          .pipe(
            Effect.map((rows) => rows.map(({ key, value }) => ({ key: key.slice(space.length), value: parse(value) }))),
            Effect.map((entries) => ({ entries, next: entries[limit - 1]?.key })),
            Effect.orDie,
          ),
    }
  })

/** The calls that a plugin of the whole server gets. */
export const make = Effect.fnUntraced(function* (pluginID: string) {
  const bus = yield* Bus.Service
  const { hook, tap } = yield* ServerHooks.Service
  return {
    session: yield* sessions,
    job: yield* jobs,
    storage: yield* storage(pluginID),
    hook,
    tap,
    emit: (rpcID, name, data, location) =>
      Effect.asVoid(bus.publish(Bus.ephemeral({ type: `rpc.${rpcID}.${name}`, schema: {} }), data, { location })),
  } satisfies Powers.ServerContext
})
