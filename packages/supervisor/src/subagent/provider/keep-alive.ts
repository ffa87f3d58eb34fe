export * as SubagentKeepAlive from "./keep-alive.js"

import { Context, Effect, Layer, Stream } from "effect"
import { SessionModelRequest } from "#host/session-model-request"
import { RunRegistry } from "../run/registry.js"

/**
 * Notes when bytes arrive for a subagent whose model is silent, which tells a provider that still sends keep-alives from
 * a dead connection. A root's requests pass through untouched.
 */
export const layer = Layer.effectContext(
  Effect.gen(function* () {
    const requests = yield* SessionModelRequest.Service
    const registry = yield* RunRegistry.Service

    const note = (sessionID: string) => registry.feed(sessionID, { type: "connected", at: registry.now().awake })

    // While the model writes, a chunk changes nothing.
    const arrived = (sessionID: string) => {
      const { run, heard } = registry.get(sessionID) ?? {}
      const last = Math.max(heard?.awake ?? 0, run?.connectedAt ?? 0)
      if (run?.stallAfter && registry.now().awake - last > run.stallAfter / 8) note(sessionID)
    }

    const listen = <Event>(
      prepare: (input: SessionModelRequest.Input) => Effect.Effect<SessionModelRequest.Prepared<Event>>,
    ): typeof prepare =>
      Effect.fnUntraced(function* (input) {
        const prepared = yield* prepare(input)
        const { id, parentID } = input.session
        if (!parentID || registry.get(id)?.run?.stallAfter === undefined) return prepared
        const inner = prepared.options.http
        const http: typeof inner = Effect.fnUntraced(function* (request, handler) {
          note(id)
          const response = yield* inner ? inner(request, handler) : handler(request)
          const stream = () => Stream.map(response.stream, (bytes) => (arrived(id), bytes))
          return Object.create(response, { stream: { get: stream } })
        })
        return { ...prepared, options: { ...prepared.options, http } }
      })

    return Context.make(SessionModelRequest.Service, {
      ...requests,
      primary: listen(requests.primary),
      compaction: listen(requests.compaction),
    })
  }),
)
