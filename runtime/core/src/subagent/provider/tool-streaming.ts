export * as SubagentToolStreaming from "./tool-streaming.js"

import type { LanguageModel } from "@opencode/ai"
import type { TransportPrepareInput } from "@opencode/ai/route/transport/index"
import { Predicate } from "effect"

// Claude holds each argument of a tool call back until it is complete, unless the request asks otherwise. A subagent
// that writes a long file then looks silent, and a cut loses the whole file.

const FIELD = "eager_input_streaming"
const BETA = "fine-grained-tool-streaming-2025-05-14"

/** The hosts on which Anthropic documents it: its own, Amazon Bedrock, Google Vertex AI and Microsoft Foundry. */
const HOSTS = [
  /^api\.anthropic\.com$/,
  /^bedrock-runtime(-fips)?\.[a-z0-9-]+\.amazonaws\.com$/,
  /^bedrock-mantle\.[a-z0-9-]+\.api\.aws$/,
  /^([a-z0-9-]+-)?aiplatform\.([a-z]+\.rep\.)?googleapis\.com$/,
  /^[a-z0-9-]+\.services\.ai\.azure\.com$/,
]

type Outgoing = TransportPrepareInput<Record<string, unknown>>

const record = (value: unknown) => (Predicate.isObject(value) ? value : {})

/** Tools that the provider runs itself have no `input_schema`, and do not take the field. */
function onEachTool(outgoing: Outgoing): Outgoing {
  if (!Array.isArray(outgoing.body.tools)) return outgoing
  const tools = outgoing.body.tools.map((tool) => (record(tool).input_schema ? { ...tool, [FIELD]: true } : tool))
  return { ...outgoing, body: { ...outgoing.body, tools } }
}

/** Converse has no such field on a tool, and takes the older beta flag instead. */
function asBeta(outgoing: Outgoing): Outgoing {
  if (!outgoing.body.toolConfig) return outgoing
  // The `body` of the user's config is laid over the request last, and a list in it replaces the request's.
  const { http } = outgoing.request
  const overlay = record(http?.body?.additionalModelRequestFields)
  const others = overlay.anthropic_beta ?? record(outgoing.body.additionalModelRequestFields).anthropic_beta
  const betas = [...new Set([others ?? [], BETA].flat())]
  const body = { ...http?.body, additionalModelRequestFields: { ...overlay, anthropic_beta: betas } }
  return { ...outgoing, request: { ...outgoing.request, http: { ...http, body } } }
}

const ASK: Partial<Record<string, typeof asBeta>> = { "anthropic-messages": onEachTool, "bedrock-converse": asBeta }

/** Whether this model at this endpoint is known to take the option. Those hosts serve other makers' models too. */
export function isKnown(baseURL: string | undefined, modelID: string): boolean {
  const host = URL.parse(baseURL ?? "")?.hostname ?? ""
  return /claude/i.test(modelID) && HOSTS.some((known) => known.test(host))
}

/** Whether a provider's error is about the option. Bedrock does not say which flag it means. */
export const isRefusal = (message: string): boolean =>
  message.includes(FIELD) || message.includes(BETA) || /invalid beta flag/i.test(message)

/**
 * The same model, asking for tool input as it is written whenever `wanted` says so of the endpoint. That is decided
 * last, since a plugin can still change the endpoint, but before the request is signed.
 */
export function enable(model: LanguageModel, wanted: (baseURL: string | undefined) => boolean): LanguageModel {
  const { route } = model
  const ask = ASK[route.protocol]
  if (!ask) return model
  const prepare = (outgoing: Outgoing) =>
    route.transport.prepare(wanted(outgoing.endpoint.baseURL) ? ask(outgoing) : outgoing)
  const { providerMetadataKey } = route
  return route
    .with({ provider: model.provider, providerMetadataKey, transport: { ...route.transport, prepare } })
    .model(model)
}
