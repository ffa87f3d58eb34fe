export * as SubagentToolStreaming from "./tool-streaming.js"

import type { AIError, LLMEvent } from "@opencode/ai"
import type { AnyRoute } from "@opencode/ai/route"
import { Effect, Predicate, Stream } from "effect"
import type { LLMRequest } from "#api/powers"
import type { SubagentRoute } from "./route.js"

// Claude holds each argument of a tool call back until it is complete, unless the request asks otherwise. A subagent
// that writes a long file then looks silent, and a cut loses the whole file.

const FIELD = "eager_input_streaming"
const BETA = "fine-grained-tool-streaming-2025-05-14"
const HEADER = "x-anthropic-beta"

/** How many server errors in a row, for one child, make the option a suspect. Fewer are more likely an outage. */
const SUSPECT_AFTER = 3
/** How long a refusal that does not name the option is believed, in milliseconds. It may have been a passing fault. */
const DOUBTED_AFTER = 10 * 60_000

type Route = Pick<AnyRoute, "id" | "protocol"> & { readonly endpoint: { readonly baseURL?: string } }

interface Outgoing {
  readonly body: Record<string, unknown>
  readonly request: LLMRequest
}

const record = (value: unknown) => (Predicate.isObject(value) ? value : {})

const withHttp = ({ body, request }: Outgoing, http: Partial<LLMRequest["http"]>): Outgoing => ({
  body,
  request: { ...request, http: { ...request.http, ...http } },
})

/**
 * Anthropic's own way, which LiteLLM also takes on the tools of OpenAI's protocols. Tools that the provider runs itself
 * do not take the field.
 */
function onEachTool({ body, request }: Outgoing, tools: readonly Record<string, unknown>[]): Outgoing {
  const marked = tools.map((tool) => (isOurs(tool) ? { ...tool, [FIELD]: true } : tool))
  return { body: { ...body, tools: marked }, request }
}

const isOurs = (tool: Record<string, unknown>) => tool.input_schema !== undefined || tool.type === "function"

/** Bedrock's Converse has no such field on a tool, and takes the older beta flag instead. */
function inBody(outgoing: Outgoing): Outgoing {
  // The `body` of the user's config is laid over the request last, and a list in it replaces the request's.
  const { body } = outgoing.request.http ?? {}
  const overlay = record(body?.additionalModelRequestFields)
  const others = overlay.anthropic_beta ?? record(outgoing.body.additionalModelRequestFields).anthropic_beta
  const betas = [...new Set([others ?? [], BETA].flat())]
  return withHttp(outgoing, { body: { ...body, additionalModelRequestFields: { ...overlay, anthropic_beta: betas } } })
}

/** OpenRouter passes the beta flag on from a header of its own. */
function inHeader(outgoing: Outgoing): Outgoing {
  const { headers = {} } = outgoing.request.http ?? {}
  const name = Object.keys(headers).find((each) => each.toLowerCase() === HEADER) ?? HEADER
  const betas = new Set([...(headers[name]?.match(/[^\s,]+/g) ?? []), BETA])
  return withHttp(outgoing, { headers: { ...headers, [name]: [...betas].join() } })
}

const isOpenRouter = (route: Route) =>
  route.id.startsWith("openrouter") || /(^|\.)openrouter\.ai$/.test(URL.parse(route.endpoint.baseURL ?? "")?.host ?? "")

/** The same request with the option. Undefined if it has no tools, or if its protocol has no way to ask. */
export function asking(route: Route, outgoing: Outgoing): Outgoing | undefined {
  if (route.protocol === "bedrock-converse") return outgoing.body.toolConfig ? inBody(outgoing) : undefined
  const tools = [outgoing.body.tools].flat().map(record)
  if (route.protocol === "ai-sdk" || !tools.some(isOurs)) return undefined
  if (!isOpenRouter(route)) return onEachTool(outgoing, tools)
  return inHeader(tools.some((tool) => tool.input_schema) ? onEachTool(outgoing, tools) : outgoing)
}

/** Bedrock does not say which flag it means. */
const NAMES_OPTION = new RegExp(`${FIELD}|${BETA}|invalid beta flag`, "i")

const wordsOf = ({ reason }: AIError) => `${reason.message} ${reason.body}`

/** What one model at one endpoint has made of the option so far. */
export interface Experience {
  takes?: boolean
  /** It is not asked before this time, in epoch milliseconds. */
  refusesUntil: number
}

/** Some gateways crash on an unknown field. `attempt` counts the tries of this request, from 1. */
export const crashes = (experience: Experience, attempt: number, status = 0): boolean =>
  !experience.takes && [500, 502].includes(status) && attempt >= SUSPECT_AFTER

/** Whether the option may be why a request failed. Many gateways hide the reason. */
function isSuspect(error: AIError, experience: Experience, attempt: number): boolean {
  const { reason } = error
  if (NAMES_OPTION.test(wordsOf(error))) return true
  if (reason._tag === "InvalidRequest") return reason.classification === undefined
  return crashes(experience, attempt, reason.http?.status)
}

/** A request that had failed with these words was answered without the option. */
export const refused = (experience: Experience, words: string, model: string): Effect.Effect<void> =>
  Effect.suspend(() => {
    const named = NAMES_OPTION.test(words)
    // An endpoint that has taken the option before had another reason, unless it says otherwise.
    if (experience.takes && !named) return Effect.void
    experience.refusesUntil = named ? Infinity : Date.now() + DOUBTED_AFTER
    return Effect.logWarning(`${model} does not stream tool input, so a cut call of a subagent on it is lost`)
  })

/** Runs `then` when the model begins to answer. A gateway can start the step before it has asked the model. */
function whenBegun(then: Effect.Effect<unknown>) {
  const answer = {
    begun: false,
    watch: (events: Stream.Stream<LLMEvent, AIError>) =>
      Stream.tap(events, ({ type }) => {
        if (answer.begun || type === "step-start") return Effect.void
        answer.begun = true
        return then
      }),
  }
  return answer
}

/**
 * Asks for tool input as it is written. A request that fails before its answer begins, perhaps for that, is sent again
 * without the option. If that one is answered, the endpoint is not asked again. `attempt` counts opencode's tries of
 * this request, from 1.
 */
export const ask =
  (experience: Experience, attempt: number): SubagentRoute.Amendment =>
  (route) => {
    /** For each prepared request that asks, how to prepare it without asking. */
    const plain = new WeakMap<object, Effect.Effect<unknown, AIError>>()
    return {
      prepareTransport: (body, request, options) => {
        const without = Effect.suspend(() => route.prepareTransport(body, request, options))
        const asked = Date.now() < experience.refusesUntil ? undefined : asking(route, { body, request })
        if (!asked) return without
        return Effect.tap(route.prepareTransport(asked.body, asked.request, options), (prepared) =>
          Effect.sync(() => plain.set(prepared, without)),
        )
      },
      streamPrepared: (prepared, request, runtime, options) => {
        const send = (each: unknown) => route.streamPrepared(each, request, runtime, options)
        const without = plain.get(prepared)
        if (!without) return send(prepared)
        const name = `${request.model.provider}/${request.model.id}`
        const first = whenBegun(Effect.sync(() => (experience.takes = true)))
        return Stream.catch(first.watch(send(prepared)), (error) =>
          first.begun || !isSuspect(error, experience, attempt)
            ? Stream.fail(error)
            : whenBegun(refused(experience, wordsOf(error), name)).watch(Stream.unwrap(Effect.map(without, send))),
        )
      },
    }
  }
