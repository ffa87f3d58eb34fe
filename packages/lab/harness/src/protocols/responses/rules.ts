import type { ResponseCreateParamsBase } from "openai/resources/responses/responses"
import type { Json } from "../../wire"
import { sign, unknownKeys } from "../parts"
import type { Incoming } from "../protocol"

// What this mock rests on:
// - The order of events, and encrypted reasoning at both ends of its item: a recorded stream in Vercel's AI SDK.
// - The `keepalive` event, and that a stream starts before it fails: the stream reader of OpenAI's SDK.
// - Refusing reasoning without the item that follows it: users' reports, and the docs of OpenAI's Agents SDK.
// - Refusing reasoning without its encrypted content when `store` is false: https://github.com/vercel/ai/issues/7543
// - Assumed: refusing forged reasoning, a call or an output without the other, and doubled or foreign item IDs.

const FIELDS: (keyof ResponseCreateParamsBase | "max_tool_calls")[] = [
  "background", "context_management", "conversation", "include", "input", "instructions", "max_output_tokens",
  "max_tool_calls", "metadata", "model", "moderation", "parallel_tool_calls", "previous_response_id", "prompt",
  "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "reasoning", "safety_identifier",
  "service_tier", "store", "stream", "stream_options", "temperature", "text", "tool_choice", "tools", "top_logprobs",
  "top_p", "truncation", "user",
] // prettier-ignore

const PREFIXES: Record<string, string> = { message: "msg", reasoning: "rs", function_call: "fc" }

export const items = (body: Json): Json[] =>
  typeof body.input === "string" ? [{ role: "user", content: body.input }] : (body.input ?? [])

export function* refusals({ headers, body }: Incoming) {
  if (!headers.authorization) yield { status: 401, message: "Missing bearer or basic authentication in header" }
  if (!body.model) yield "Missing required parameter: 'model'."
  for (const key of unknownKeys(body, FIELDS)) yield `Unknown parameter: '${key}'.`
  if (body.previous_response_id) yield `Previous response with id '${body.previous_response_id}' not found.`
  const input = items(body)
  if (input.length === 0) yield "Missing required parameter: 'input'."
  const ids = new Set<string>()
  for (const [index, item] of input.entries()) {
    const prefix = PREFIXES[item.type]
    if (item.id && prefix && !item.id.startsWith(prefix))
      yield `Invalid 'input[${index}].id': '${item.id}'. Expected an ID that begins with '${prefix}'.`
    if (item.id && ids.has(item.id)) yield `Duplicate item found with id ${item.id}.`
    ids.add(item.id)
    if (item.call_id?.length > 64) yield `Invalid 'input[${index}].call_id': string too long.`
    if (item.type === "reasoning") yield* ofReasoning(item, input[index + 1], body, index)
    const pairs = (type: string) => (other: Json) => other.type === type && other.call_id === item.call_id
    if (item.type === "function_call" && input.findLastIndex(pairs("function_call_output")) < index)
      yield `No tool output found for function call ${item.call_id}.`
    if (item.type === "function_call_output" && !input.slice(0, index).some(pairs("function_call")))
      yield `No tool call found for function call output with call_id ${item.call_id}.`
  }
}

function* ofReasoning(item: Json, next: Json, body: Json, index: number) {
  if (!item.summary) yield `Missing required parameter: 'input[${index}].summary'.`
  if (!item.id) return
  if (!item.encrypted_content && body.store === false)
    yield {
      status: 404,
      message: `Item with id '${item.id}' not found. Items are not persisted when \`store\` is set to false.`,
    }
  const issued = [sign("openai", item.id), sign("openai", `${item.id} begun`)]
  if (item.encrypted_content && !issued.includes(item.encrypted_content))
    yield `The encrypted content for item ${item.id} could not be verified.`
  // The item that follows is known by its ID.
  if (!next?.id || (next.role !== "assistant" && next.type !== "function_call" && next.type !== "reasoning"))
    yield `Item '${item.id}' of type 'reasoning' was provided without its required following item.`
}
