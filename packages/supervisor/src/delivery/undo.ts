export * as SubagentUndo from "./undo.js"

import type { Session } from "@opencode/schema/session"
import type { SessionMessage } from "@opencode/schema/session-message"
import { DateTime, Effect, FiberSet, Layer, Schema } from "effect"
import type { ServerHooks } from "#api/powers"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentHistory } from "../read/history.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentStorage } from "../store/storage.js"

// An undo deletes all that came after a prompt, read or not. That includes results of tasks which the undone turns did
// not give. Each of those is saved before the undo and sent again after it, under its own ID.

const decode = SubagentStorage.decoder(
  Schema.Struct({
    text: Schema.String,
    description: Schema.optional(Schema.String),
    metadata: Schema.optional(Schema.Record(Schema.String, Schema.Unknown)),
  }),
)

/** Makes the function that sends one saved notice. The parent reads it in the turn that follows the undo. */
export const resender = Effect.zipWith(Host.Service, SubagentStorage.make, (host, storage) =>
  Effect.fnUntraced(function* (entry: SubagentStorage.Entry) {
    const [sessionID, , id] = entry.key.split("/") as [Session.ID, string, SessionMessage.ID]
    // The undo that is staged has yet to take it.
    if ((yield* Effect.orElseSucceed(host.session.get(sessionID), () => undefined))?.revert) return
    const message = yield* decode(entry)
    if (message) yield* Effect.ignore(host.session.synthetic({ ...message, id, sessionID, resume: false }))
    yield* storage.remove(entry.key)
  }),
)

export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const host = yield* Host.Service
    const observer = yield* SessionObserver.Service
    const ledger = yield* SubagentLedger.Service
    const storage = yield* SubagentStorage.make
    const resend = yield* resender
    const fork = yield* FiberSet.makeRuntime()

    const save = Effect.fnUntraced(function* ({ sessionID, messageID }: ServerHooks["revert"]) {
      if ((yield* host.session.list({ parentID: sessionID, limit: 1 })).length === 0) return
      const undone = yield* SubagentHistory.backTo(host.session, sessionID, (all) =>
        all.findIndex(({ id }) => id === messageID),
      )
      const since = undone[0] ? SubagentHistory.createdAt(undone[0]) : 0
      const unread = (yield* host.session.inbox(sessionID)).flatMap((item) =>
        item.type === "synthetic" ? { ...item, ...item.payload } : [],
      )
      for (const { id, text, description, metadata, time } of [
        ...undone.filter((each) => each.type === "synthetic"),
        ...unread,
      ]) {
        const child = metadata?.source === "subagent" ? yield* ledger.get(String(metadata.childID)) : undefined
        if (child?.parentID !== sessionID) continue
        const key = `${sessionID}/undone/${id}`
        // A slash command can come after an undo is staged, and its result then waits unread.
        const read = !unread.some((each) => each.id === id)
        // A result goes with the undone turns if they gave that child work before it. An undo of fewer may have saved it.
        yield* SubagentRows.launchedSince(child, since, read) <= DateTime.toEpochMillis(time.created)
          ? storage.remove(key)
          : storage.put(key, { text, description, metadata })
      }
    })

    yield* host.hook("revert", (event) => SessionObserver.guard(() => save(event)))

    // opencode publishes nothing else for this session until the listener has returned.
    const resendAll = (sessionID: string) =>
      Effect.flatMap(storage.scan(`${sessionID}/undone/`), Effect.forEach(resend))
    yield* observer.each({
      "session.revert.committed": ({ data }) =>
        void fork(SessionObserver.guard(() => SubagentRetry.persist(resendAll(data.sessionID)))),
    })
  }),
)
