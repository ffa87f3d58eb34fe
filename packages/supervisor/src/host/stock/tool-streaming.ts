export * as StockToolStreaming from "./tool-streaming.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import { Clock, Effect } from "effect"
import type { ConfigEntry, LLMRequest } from "#api/powers"
import { SubagentStreamingSetting } from "../../policy/streaming-setting.js"
import { SubagentToolStreaming } from "../../provider/tool-streaming.js"

/**
 * Asks Claude for a call's input as it is written, by changing the HTTP request. A signed request cannot be changed. One
 * that is refused is tried again without the option, which is then left out for a while.
 */
export const register = Effect.fnUntraced(function* (
  ctx: Context,
  entries: readonly ConfigEntry[],
  watched: (request: { sessionID: string; kind: string }) => boolean,
) {
  /** By model. */
  const refusesUntil = new Map<string, number>()
  /** The sessions whose latest request has asked, and has not been answered. */
  const asking = new Set<string>()

  yield* ctx.session.hook(
    "http.request",
    Effect.fnUntraced(function* (event) {
      const { sessionID, model, request } = event
      if (!watched(event)) return
      asking.delete(sessionID)
      const refuses = (yield* Clock.currentTimeMillis) < (refusesUntil.get(`${model.providerID}/${model.id}`) ?? 0)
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

  yield* ctx.session.hook("http.response", ({ sessionID, response }) =>
    Effect.sync(() => void ([400, 422].includes(response.status) || asking.delete(sessionID))),
  )

  yield* ctx.session.hook(
    "retry",
    Effect.fnUntraced(function* (event) {
      if (!asking.delete(event.sessionID) || ![400, 422].includes(event.error.status ?? 0)) return
      const until = (yield* Clock.currentTimeMillis) + SubagentToolStreaming.DOUBTED_AFTER
      refusesUntil.set(`${event.model.providerID}/${event.model.id}`, until)
      event.decision = { retry: true, delay: 0 }
    }),
  )
})
