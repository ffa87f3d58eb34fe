export * as PendingForks from "./pending-forks.js"

import { randomUUID } from "node:crypto"
import { Effect, Exit, Schema } from "effect"
import { Database } from "#host/database"
import { Session } from "#host/session"
import { SessionObserver } from "../../session/observer.js"
import { SubagentOwner } from "./owner.js"
import { SubagentStorage } from "./storage.js"

const Pending = Schema.Struct({
  sourceID: Schema.String,
  parentID: Schema.String,
  at: Schema.Finite,
  server: SubagentOwner.Info,
})
const decode = SubagentStorage.decoder(Pending)

/**
 * A fork is two writes: the copy, and its prompt. A copy without its prompt would sit idle for ever, and keep its source
 * from being rescued. So each fork is noted while it is made, and what a failure or a crash leaves of it is removed.
 */
export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const sql = (yield* Database.Service).db.$client
  const storage = SubagentStorage.make(sql)

  /** The copies made since then that have never begun to work. */
  const unstarted = ({ sourceID, parentID, at }: typeof Pending.Type) =>
    sql<{ id: Session.ID }>`
      select id from session_v2 s
      where parent_id = ${parentID} and fork_session_id = ${sourceID} and time_created >= ${at} and time_suspended is null
        and not exists (
          select 1 from session_message where session_id = s.id and type = 'user' and time_created >= s.time_created)`

  const discard = (id: Session.ID) => Effect.ignore(sessions.remove(id))

  return {
    /** Makes a copy and starts it, or leaves none. */
    atomically: Effect.fnUntraced(function* <A extends { readonly child: Session.Info }, E1, E2>(
      ids: Pick<typeof Pending.Type, "sourceID" | "parentID">,
      copy: Effect.Effect<A, E1>,
      start: (copied: A) => Effect.Effect<unknown, E2>,
    ) {
      const key = `${ids.sourceID}/fork/${randomUUID()}`
      // If the store fails here too, the note stays for the next start.
      const settle = (first: Effect.Effect<void>) =>
        SessionObserver.guard(() => Effect.andThen(first, storage.clear(key)))
      yield* storage.put(key, { ...ids, at: Date.now(), server: yield* SubagentOwner.self })
      const copied = yield* Effect.onError(copy, () => settle(Effect.void))
      yield* Effect.onExit(start(copied), (exit) =>
        settle(Exit.isSuccess(exit) ? Effect.void : discard(copied.child.id)),
      )
      return copied
    }, Effect.uninterruptible),

    /** Removes the copies that a server was making when it died. */
    sweep: Effect.gen(function* () {
      const rows = yield* sql<{ key: string; value: string }>`
        select substr(key, ${SubagentStorage.PREFIX.length + 1}) as key, value from kv
        where kv.key > ${SubagentStorage.PREFIX} and kv.key < ${`${SubagentStorage.PREFIX}~`}
          and kv.key like '%/fork/%' and kv.key not like '%/shell/%'`
      for (const { key, value } of rows) {
        const pending = yield* decode(key, value)
        if (!pending || SubagentOwner.isSelf(pending.server) || (yield* SubagentOwner.elsewhere(pending.server)))
          continue
        for (const { id } of yield* unstarted(pending)) yield* discard(id)
        yield* storage.clear(key)
      }
    }),
  }
})
