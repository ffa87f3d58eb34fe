import { LayerNode } from "@opencode/util/effect/layer-node"
import { Effect } from "effect"
import type { SessionDomain } from "../../../plugin/src/effect/session.js"
import { Session } from "../session.js"

export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const session: SessionDomain = {
    hook: "nothing",
    get: (ref) => sessions.get(ref.sessionID),
    interrupt: (ref) => Effect.map(sessions.interrupt(ref.sessionID), (interrupted) => ({ interrupted })),
    switchAgent: Effect.die,
  }
  return { session }
})

export const requirements = LayerNode.group([Session.node])
