export * as PendingForks from "./pending-forks.js"

import { randomUUID } from "node:crypto"
import type { Session } from "@opencode/schema/session"
import { Effect, Exit, Schema } from "effect"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentOwner } from "./owner.js"
import { SubagentRows } from "./rows.js"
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
  const { session: sessions } = yield* Host.Service
  const storage = yield* SubagentStorage.make
  const discard = (id: Session.ID) => Effect.ignore(sessions.remove(id))

  return {
    /** Makes a copy and starts it, or leaves none. */
    atomically: Effect.fnUntraced(function* <A extends { readonly child: Session.Info }, B, E1, E2>(
      ids: Pick<typeof Pending.Type, "sourceID" | "parentID">,
      copy: Effect.Effect<A, E1>,
      start: (copied: A) => Effect.Effect<B, E2>,
    ) {
      const key = `${ids.sourceID}/fork/${randomUUID()}`
      // If the store fails here too, the note stays for the next start.
      const settle = (first: Effect.Effect<void>) =>
        SessionObserver.guard(() => Effect.andThen(first, storage.remove(key)))
      yield* storage.put(key, { ...ids, at: Date.now(), server: yield* SubagentOwner.self })
      const copied = yield* Effect.onError(copy, () => settle(Effect.void))
      const started = yield* Effect.onExit(start(copied), (exit) =>
        settle(Exit.isSuccess(exit) ? Effect.void : discard(copied.child.id)),
      )
      return { ...copied, started }
    }, Effect.uninterruptible),

    /** Takes such a note, and if its server has died, removes the copies since then that have never begun to work. */
    sweep: Effect.fnUntraced(function* (entry: SubagentStorage.Entry) {
      const pending = yield* decode(entry)
      if (!pending || SubagentOwner.isSelf(pending.server) || (yield* SubagentOwner.elsewhere(pending.server))) return
      for (const info of yield* sessions.list({ parentID: pending.parentID as Session.ID })) {
        const { id, forkedFrom, created, busy } = SubagentRows.of(info)
        if (forkedFrom === pending.sourceID && created >= pending.at && !busy) yield* discard(id)
      }
      yield* storage.remove(entry.key)
    }),
  }
})
