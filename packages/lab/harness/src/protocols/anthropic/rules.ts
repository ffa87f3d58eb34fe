import type { MessageCreateParamsBase } from "@anthropic-ai/sdk/resources/beta/messages/messages"
import type { Tool } from "@anthropic-ai/sdk/resources/messages"
import type { Json } from "../../wire"
import { sign, unknownKeys } from "../parts"
import type { Incoming } from "../protocol"

// What this mock rests on:
// - The order of events, the first ping, a call's empty first delta, and a call that the token limit leaves open:
//   recorded streams in the fixtures of opencode and of Anthropic's Python SDK.
// - Holding an argument back, and the two ways to ask for streaming:
//   https://docs.claude.com/en/docs/agents-and-tools/tool-use/fine-grained-tool-streaming and the SDK's types.
// - Refusing unsigned or altered thinking: https://github.com/anthropics/anthropic-sdk-python/issues/1598
// - Refusing a message that ends in thinking: https://github.com/tailcallhq/forgecode/issues/2107
// - Refusing a call with no result, and a request that ends with the assistant: users' reports. Older models take the
//   last.
// - Assumed: refusing empty content, stray or doubled results, bad call IDs or input, and a fifth cache mark.

export const STREAMING_BETA = "fine-grained-tool-streaming-2025-05-14"

// The SDK's types have dropped the sampling options, which the API still takes for older models.
const FIELDS: (keyof MessageCreateParamsBase | "temperature" | "top_k" | "top_p")[] = [
  "cache_control", "container", "context_management", "inference_geo", "max_tokens", "messages", "metadata", "model",
  "output_config", "service_tier", "speed", "stop_sequences", "stream", "system", "temperature", "thinking",
  "tool_choice", "tools", "top_k", "top_p",
] // prettier-ignore
const OLD_TOOL_FIELDS: (keyof Tool)[] = ["name", "description", "input_schema", "cache_control", "type"]
const TOOL_FIELDS: (keyof Tool)[] = [
  ...OLD_TOOL_FIELDS, "allowed_callers", "defer_loading", "eager_input_streaming", "input_examples", "strict",
] // prettier-ignore

interface Turn {
  role: string
  content: Json[]
}

export const blocks = (content: Json): Json[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : content

export const betas = ({ headers }: Incoming) => String(headers["anthropic-beta"] ?? "").split(/\s*,\s*/)

export function* refusals({ headers, body }: Incoming) {
  if (!headers["x-api-key"] && !headers.authorization) yield { status: 401, message: "x-api-key header is required" }
  if (!headers["anthropic-version"]) yield "anthropic-version: header is required"
  for (const key of ["model", "max_tokens", "messages"]) if (body[key] === undefined) yield `${key}: Field required`
  for (const key of unknownKeys(body, FIELDS)) yield `${key}: Extra inputs are not permitted`
  yield* unknownToolFields(body, TOOL_FIELDS)
  if (body.messages.length === 0) yield "messages: at least one message is required"
  for (const [index, message] of body.messages.entries())
    if (message.content.length === 0 && message.role !== "system")
      yield `messages.${index}: all messages must have non-empty content except for the optional final assistant message`
  const turns = combine(body.messages)
  for (const [index, turn] of turns.entries()) {
    for (const [place, block] of turn.content.entries()) yield* ofBlock(block, `messages.${index}.content.${place}`)
    yield* ofTurn(turn, turns[index - 1], turns[index + 1], `messages.${index}`)
  }
  const content = turns.flatMap((turn) => turn.content)
  const calls = callIDs(content)
  if (new Set(calls).size < calls.length) yield "messages: `tool_use` ids must be unique"
  const cached = [...(body.tools ?? []), ...blocks(body.system ?? []), ...content].filter((part) => part.cache_control)
  if (cached.length > 4) yield `A maximum of 4 blocks with cache_control may be provided. Found ${cached.length}.`
  if (turns.at(-1)?.role === "assistant")
    yield "This model does not support assistant message prefill. The conversation must end with a user message."
}

export function* gatewayRefusals(request: Incoming) {
  if (betas(request).includes(STREAMING_BETA))
    yield `Unexpected value(s) \`${STREAMING_BETA}\` for the \`anthropic-beta\` header.`
  yield* unknownToolFields(request.body, OLD_TOOL_FIELDS)
  yield* refusals(request)
}

function* unknownToolFields(body: Json, known: string[]) {
  for (const [index, tool] of (body.tools ?? []).entries())
    for (const key of unknownKeys(tool, known)) yield `tools.${index}.custom.${key}: Extra inputs are not permitted`
}

function* ofBlock(block: Json, at: string) {
  if (block.type === "text" && !block.text.trim()) yield `${at}: text content blocks must contain non-whitespace text`
  if (block.type === "thinking" && block.signature === undefined) yield `${at}.thinking.signature: Field required`
  if (block.type === "thinking" && block.signature !== sign("anthropic", block.thinking))
    yield `${at}: Invalid \`signature\` in \`thinking\` block`
  if (block.type === "redacted_thinking") yield `${at}: Invalid \`data\` in \`redacted_thinking\` block`
  if (block.type === "tool_result" && block.is_error && !block.content?.length)
    yield `${at}.tool_result: content cannot be empty if \`is_error\` is true`
  if (block.type !== "tool_use") return
  if (!/^[\w-]+$/.test(block.id)) yield `${at}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`
  if (block.input?.constructor !== Object) yield `${at}.tool_use.input: Input should be a valid dictionary`
}

function* ofTurn(turn: Turn, before: Turn | undefined, after: Turn | undefined, at: string) {
  if (turn.role === "assistant" && turn.content.at(-1)?.type === "thinking")
    yield `${at}: The final block in an assistant message cannot be \`thinking\`.`
  // Results count only at the start of the next message.
  const next = after?.content ?? []
  const other = next.findIndex((block) => block.type !== "tool_result")
  const answered = resultIDs(other < 0 ? next : next.slice(0, other))
  const open = callIDs(turn.content).filter((id) => !answered.includes(id))
  if (open.length > 0)
    yield `${at}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${open.join(", ")}.`
  for (const [place, id] of resultIDs(turn.content).entries()) {
    if (!callIDs(before?.content ?? []).includes(id))
      yield `${at}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}.`
    if (resultIDs(turn.content).indexOf(id) < place) yield `${at}: each tool_use must have a single result: ${id}`
  }
}

/** The API reads consecutive messages of one role as one turn. */
function combine(messages: Json[]) {
  const turns: Turn[] = []
  for (const { role, content } of messages) {
    if (turns.at(-1)?.role !== role) turns.push({ role, content: [] })
    turns.at(-1)?.content.push(...blocks(content))
  }
  return turns
}

const callIDs = (content: Json[]) => content.filter((block) => block.type === "tool_use").map((block) => block.id)

const resultIDs = (content: Json[]) =>
  content.filter((block) => block.type === "tool_result").map((block) => block.tool_use_id)
