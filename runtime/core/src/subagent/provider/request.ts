export * as SubagentRequest from "./request.js"

import { Context, Effect, Layer, Predicate } from "effect"
import { Config } from "#host/config"
import { SessionModelRequest } from "#host/session-model-request"
import { SessionStore } from "#host/session-store"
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
    const reported = new Set<string>()

    /** What the user has set for a provider, if anything. `{env:NAME}` in a config gives a string. */
    const setting = Effect.fnUntraced(function* (providerID: string) {
      const value = (yield* config.entries())
        .map((entry) => (entry.type === "document" ? entry.info.providers?.[providerID]?.settings : undefined))
        .map((settings) => settings?.[SubagentToolStreaming.SETTING])
        .findLast(Predicate.isNotNullish)
      if (value === undefined) return undefined
      const word = JSON.stringify(value)
      if (/^"?(true|on|yes|1)"?$/i.test(word)) return true
      if (/^"?(false|off|no|0)"?$/i.test(word)) return false
      const problem = `Ignored providers.${providerID}.settings.${SubagentToolStreaming.SETTING}: use true or false, not ${word}`
      if (!reported.has(problem)) yield* Effect.logWarning(problem)
      reported.add(problem)
      return undefined
    })

    const fit = <Prepared extends SessionModelRequest.Prepared>(
      prepare: (input: SessionModelRequest.Input) => Effect.Effect<Prepared>,
    ) =>
      Effect.fnUntraced(function* (input: SessionModelRequest.Input) {
        const { parentID } = input.session
        if (!parentID) return yield* prepare(input)

        const { ref, model } = input.model
        const name = `${ref.providerID}/${ref.id}`
        const chosen = refused.has(name) ? false : yield* setting(ref.providerID)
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
