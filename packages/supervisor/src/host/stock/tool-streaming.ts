export * as StockToolStreaming from "./tool-streaming.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import { Effect } from "effect"
import type { ConfigEntry, LLMRequest } from "#api/powers"
import { SubagentStreamingSetting } from "../../policy/streaming-setting.js"
import { SubagentToolStreaming } from "../../provider/tool-streaming.js"

/**
 * Asks Claude for a call's input as it is written, by changing the HTTP request. A signed request cannot be changed. One
 * that is refused is tried again without the option, which is left out for a while if that works.
 */
export const register = Effect.fnUntraced(function* (
  ctx: Context,
  entries: readonly ConfigEntry[],
  watched: (request: { sessionID: string; kind: string }) => boolean,
) {
  const experiences = new Map<string, SubagentToolStreaming.Experience>()
  const nameOf = (model: { providerID: string; id: string }) => `${model.providerID}/${model.id}`
  const experienceOf = (name: string) => {
    const experience = experiences.get(name) ?? { refusesUntil: 0 }
    experiences.set(name, experience)
    return experience
  }
  /** For each session whose next request is not to ask, the words of the error that its last one met. */
  const suspected = new Map<string, string>()
  /** The sessions whose latest request has asked, and has not been answered. */
  const asking = new Set<string>()

  yield* ctx.session.hook(
    "http.request",
    Effect.fnUntraced(function* (event) {
      const { sessionID, model, request } = event
      if (!watched(event)) return
      asking.delete(sessionID)
      const refuses = suspected.has(sessionID) || Date.now() < experienceOf(nameOf(model)).refusesUntil
      const signed = request.headers.get("authorization")?.startsWith("AWS4")
      if (refuses || signed || !SubagentStreamingSetting.resolve(entries, model, model.id)) return
      const body = yield* Effect.orElseSucceed(
        Effect.tryPromise(() => request.clone().json()),
        () => ({}),
      )
      const http = { headers: request.headers.toJSON() }
      const route = { id: model.providerID, protocol: "http", endpoint: { baseURL: request.url } }
      const asked = SubagentToolStreaming.asking(route, { body, request: { http } as unknown as LLMRequest })
      if (!asked) return
      asking.add(sessionID)
      const { "content-length": _, ...headers } = asked.request.http?.headers ?? {}
      event.request = new Request(request.url, { method: request.method, headers, body: JSON.stringify(asked.body) })
    }),
  )

  yield* ctx.session.hook(
    "http.response",
    Effect.fnUntraced(function* (event) {
      if (!watched(event)) return
      const [name, words] = [nameOf(event.model), suspected.get(event.sessionID)]
      suspected.delete(event.sessionID)
      if (!event.response.ok) return
      if (asking.delete(event.sessionID)) experienceOf(name).takes = true
      if (words !== undefined) yield* SubagentToolStreaming.refused(experienceOf(name), words, name)
    }),
  )

  yield* ctx.session.hook("retry", (event) =>
    Effect.sync(() => {
      const { sessionID, model, error, attempt } = event
      const rejected = [400, 422].includes(error.status ?? 0)
      // `attempt` is the one that is to come.
      const suspect = rejected || SubagentToolStreaming.crashes(experienceOf(nameOf(model)), attempt - 1, error.status)
      if (!asking.delete(sessionID) || !suspect) return
      suspected.set(sessionID, JSON.stringify(error))
      if (rejected) event.decision = { retry: true, delay: 0 }
    }),
  )
})
