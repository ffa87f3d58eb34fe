export * as PluginSubagentSession from "./subagent-session.js"

import { Effect } from "effect"
import { Session } from "#host/session"
import { SessionChildFork } from "../session/child-fork.js"
import { SubagentSalvage } from "../subagent/read/salvage.js"
import { RunRegistry } from "../subagent/run/registry.js"
import { SubagentLedger } from "../subagent/store/ledger.js"

interface Interrupt {
  readonly sessionID: Session.ID
  readonly resume?: boolean
}

/** A plugin's `session.interrupt`, recorded as the plugin's. opencode's event says "user" whoever asks. */
export const interrupt = <A, E>(stock: (input: Interrupt) => Effect.Effect<A, E>) =>
  Effect.map(
    RunRegistry.Service,
    (registry) => (input: Interrupt) =>
      Effect.sync(() => registry.feed(input.sessionID, { type: "interrupting", by: "plugin" })).pipe(
        Effect.andThen(() => stock(input)),
        Effect.uninterruptible,
      ),
  )

/**
 * A plugin's `session.fork`. A subagent that is copied into another subagent keeps its draft, which waits in the copy's
 * inbox for the first prompt, and the copy's result wakes its parent.
 */
export const fork = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const ledger = yield* SubagentLedger.Service
  const salvage = yield* SubagentSalvage.make

  return Effect.fn("PluginSubagentSession.fork")(function* (input: SessionChildFork.Input) {
    if (input.parentID === undefined || !(yield* sessions.get(input.sessionID)).parentID)
      return yield* SessionChildFork.fork(sessions, input)
    const plan = input.before === undefined ? yield* salvage.forFork(input.sessionID) : undefined
    const quoted = plan && plan.blocks.length > 0 ? plan : undefined
    const copy = yield* SessionChildFork.fork(sessions, { ...input, before: quoted?.before ?? input.before })
    if (quoted) {
      const text = SubagentSalvage.withQuote(quoted.blocks, "", quoted.damaged).trimEnd()
      yield* sessions.synthetic({ sessionID: copy.id, text, description: "Unfinished work", resume: false })
    }
    yield* ledger.note(copy.id, { background: true })
    return yield* sessions.get(copy.id)
  })
})
