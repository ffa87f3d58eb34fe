export * as SubagentRequest from "./request.js"

import { Context, Effect, Layer } from "effect"
import { Config } from "#host/config"
import { SessionModelRequest } from "#host/session-model-request"
import { SessionStore } from "#host/session-store"
import { SubagentStreamingSetting } from "../policy/streaming-setting.js"
import { SubagentText } from "../text.js"
import { SubagentAffinity } from "./affinity.js"
import { SubagentReplay } from "./replay.js"
import { SubagentToolStreaming } from "./tool-streaming.js"

/** Fits each model request of a subagent to its provider. A root's requests pass through untouched. */
export const layer = Layer.effectContext(
  Effect.gen(function* () {
    const requests = yield* SessionModelRequest.Service
    const config = yield* Config.Service
    const store = yield* SessionStore.Service
    /** The models, as `provider/model`, whose endpoint has refused to stream tool input. */
    const refused = new Set<string>()

    const fit = <Prepared extends SessionModelRequest.Prepared>(
      prepare: (input: SessionModelRequest.Input) => Effect.Effect<Prepared>,
    ) =>
      Effect.fnUntraced(function* (input: SessionModelRequest.Input) {
        const { parentID } = input.session
        if (!parentID) return yield* prepare(input)

        const { ref, model } = input.model
        const name = SubagentText.modelName(ref)
        const chosen = refused.has(name)
          ? false
          : SubagentStreamingSetting.resolve(yield* config.entries(), ref.providerID)
        const streaming = { asked: false }
        const enabled = SubagentToolStreaming.enable(model, (baseURL) => {
          streaming.asked = chosen ?? SubagentToolStreaming.isKnown(baseURL, model.id)
          return streaming.asked
        })
        const prepared = yield* prepare({
          ...input,
          model: { ...input.model, model: enabled },
          messages: SubagentReplay.abridge(SubagentReplay.repair(input.messages)),
        })
        SubagentAffinity.replace(prepared.request, parentID, yield* SubagentAffinity.of(store, input.session))

        // Not `prepared` itself, which would keep the whole history in memory for as long as the step's tools run.
        const hooks = prepared.retry
        const retry: typeof hooks = Effect.fnUntraced(function* (event) {
          if (streaming.asked && SubagentToolStreaming.isRefusal(event.error.message)) {
            refused.add(name)
            event.decision = { retry: true, delay: 0 }
            yield* Effect.logWarning(`${name} does not stream tool input, so a cut call of a subagent on it is lost`)
          }
          yield* hooks(event)
        })
        return { ...prepared, retry }
      })

    return Context.make(SessionModelRequest.Service, {
      ...requests,
      primary: fit(requests.primary),
      compaction: fit(requests.compaction),
      generate: fit(requests.generate),
    })
  }),
)
