export * as SubagentLinger from "./linger.js"

import { Effect, Layer } from "effect"
import { Session } from "#host/session"
import { SessionRunner } from "#host/session-runner"
import { SubagentActivity } from "../activity.js"
import type { SubagentLive } from "../live.js"

/**
 * Keeps a run open while a child that was moved to the background goes on. The run would have been blocked on that
 * child, and `opencode run` exits when it ends, which would kill a child that was only slow.
 */
export const layer = Layer.effect(
  SessionRunner.Service,
  Effect.gen(function* () {
    const runner = yield* SessionRunner.Service
    const sessions = yield* Session.Service
    const activity = yield* SubagentActivity.Service
    const held = (entry: SubagentLive.Entry) => entry.children.values().some((child) => child.moved)

    const linger = (entry: SubagentLive.Entry, lingering: boolean) =>
      Effect.suspend(() => {
        if (entry.run) entry.run.lingering = lingering
        return activity.changed(entry)
      })

    const drain: SessionRunner.Interface["drain"] = Effect.fnUntraced(function* (input) {
      const result = yield* runner.drain(input)
      const entry = activity.get(input.sessionID)
      if (result._tag !== "Complete" || !entry || !held(entry)) return result
      const seen = entry.received.items
      if ((yield* sessions.inbox(entry.id)).length === 0)
        yield* linger(entry, true).pipe(
          Effect.andThen(activity.until(() => entry.received.items > seen || !held(entry))),
          Effect.ensuring(linger(entry, false)),
        )
      return yield* drain({ sessionID: input.sessionID, force: false, promotable: "input" })
    })

    return SessionRunner.Service.of({ ...runner, drain })
  }),
)
