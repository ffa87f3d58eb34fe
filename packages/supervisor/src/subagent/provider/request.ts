export * as SubagentRequest from "./request.js"

import { Context, Effect, Layer } from "effect"
import { Config } from "#host/config"
import { SessionModelRequest } from "#host/session-model-request"
import { SessionStore } from "#host/session-store"
import { SubagentStreamingSetting } from "../policy/streaming-setting.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentAffinity } from "./affinity.js"
import { SubagentRawInput } from "./raw-input.js"
import { SubagentReplay } from "./replay.js"
import { SubagentRoute } from "./route.js"
import { SubagentToolStreaming } from "./tool-streaming.js"

type Prepare<Event> = (input: SessionModelRequest.Input) => Effect.Effect<SessionModelRequest.Prepared<Event>>

/** Fits each model request of a subagent to its provider. A root's requests pass through untouched. */
export const layer = Layer.effectContext(
  Effect.gen(function* () {
    const requests = yield* SessionModelRequest.Service
    const config = yield* Config.Service
    const store = yield* SessionStore.Service
    const registry = yield* RunRegistry.Service
    /** By endpoint and model. */
    const experiences = new Map<string, SubagentToolStreaming.Experience>()

    const fit = <Event>(prepare: Prepare<Event>): Prepare<Event> =>
      Effect.fnUntraced(function* (input) {
        const { parentID } = input.session
        if (!parentID) return yield* prepare(input)

        const prepared = yield* prepare({
          ...input,
          messages: SubagentReplay.abridge(SubagentReplay.repair(input.messages)),
        })
        const { request } = prepared
        SubagentAffinity.replace(request, parentID, yield* SubagentAffinity.of(store, input.session))

        const { id, route } = request.model
        if (SubagentStreamingSetting.resolve(yield* config.entries(), input.model.ref, id)) {
          const key = `${route.endpoint.baseURL} ${route.id} ${id}`
          const experience = experiences.get(key) ?? { refusesUntil: 0 }
          experiences.set(key, experience)
          const attempt = registry.get(input.session.id)?.run?.retry?.attempt ?? 1
          SubagentRoute.amend(request, SubagentToolStreaming.ask(experience, attempt))
        }
        SubagentRoute.amend(request, SubagentRawInput.accept)
        return prepared
      })

    return Context.make(SessionModelRequest.Service, {
      ...requests,
      primary: fit(requests.primary),
      compaction: fit(requests.compaction),
      generate: fit(requests.generate),
    })
  }),
)
