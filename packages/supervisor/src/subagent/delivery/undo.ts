export * as SubagentUndo from "./undo.js"

import { Effect, FiberSet, Layer } from "effect"
import { makeGlobalNode } from "#host/app-node"
import type { Session } from "#host/session"
import { SessionObserver } from "../../session/observer.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentNotice } from "./notice.js"
import { SubagentOutbox } from "./outbox.js"

/** Sends the results that store/undone.ts has saved from an undo. The parent reads them in the turn that follows. */
export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const observer = yield* SessionObserver.Service
    const ledger = yield* SubagentLedger.Service
    const outbox = yield* SubagentOutbox.Service
    const fork = yield* FiberSet.makeRuntime()

    const resend = Effect.fnUntraced(function* (parentID: Session.ID) {
      for (const row of yield* SubagentRetry.persist(ledger.children(parentID)))
        for (const [key, { id, notice }] of Object.entries(row.ledger.undelivered ?? {})) {
          if (!id || !notice) continue
          // One that is on its way already has the same ID, and so arrives once.
          yield* outbox.send({ id, notice, about: SubagentNotice.about(row, parentID), wake: false })
          yield* outbox.forget(row.id, Number(key))
        }
    })

    // opencode publishes nothing else for this session until the listener has returned.
    yield* observer.each({
      "session.revert.committed": ({ data }) => void fork(SessionObserver.guard(() => resend(data.sessionID))),
    })
  }),
)

export const node = makeGlobalNode({
  name: "subagent-undo",
  layer,
  deps: [SessionObserver.node, SubagentLedger.node, SubagentOutbox.node],
})
