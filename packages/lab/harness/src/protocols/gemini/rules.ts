import type { Content, Part } from "@google/genai"
import { sign, unknownKeys } from "../parts"
import type { Incoming } from "../protocol"

// What this mock rests on:
// - A call comes whole, with its signature on the same part: a recorded stream in opencode's fixtures, and the SDK's
//   types.
// - The first call of each step in the current turn needs its signature:
//   https://ai.google.dev/gemini-api/docs/thought-signatures
// - Refusing a forged signature, turns out of order, and a last turn of the model's: users' reports. Older models take
//   the last.
// - Assumed: refusing empty parts, and more or fewer results than calls.

const FIELDS = [
  "cachedContent", "contents", "continuationToken", "generationConfig", "labels", "safetySettings", "serviceTier",
  "systemInstruction", "toolConfig", "tools",
] // prettier-ignore
const DATA: (keyof Part)[] = ["text", "inlineData", "fileData", "functionCall", "functionResponse"]

/** What Google tells clients to send with a call that Gemini did not make. */
const PLACEHOLDERS = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"]

export const signatureOf = (part: Part) => sign("google", part.functionCall?.name ?? "")

const calls = (content?: Content) => content?.parts?.filter((part) => part.functionCall) ?? []
const results = (content?: Content) => content?.parts?.filter((part) => part.functionResponse) ?? []

export function* refusals({ headers, body }: Incoming) {
  if (!headers["x-goog-api-key"]) yield { status: 403, message: "Method doesn't allow unregistered callers." }
  for (const key of unknownKeys(body, FIELDS))
    yield `Invalid JSON payload received. Unknown name "${key}": Cannot find field.`
  const contents: Content[] = body.contents ?? []
  if (contents.length === 0) yield "* GenerateContentRequest.contents: contents is not specified"
  // Signatures are required only in the current turn, which starts at the last message that the user wrote.
  const turn = contents.findLastIndex((content) => content.role !== "model" && results(content).length === 0)
  for (const [index, content] of contents.entries()) {
    const at = `* GenerateContentRequest.contents[${index}].parts`
    if (content.role && content.role !== "user" && content.role !== "model")
      yield "Please use a valid role: user, model."
    if (!content.parts?.length) yield `${at}: contents.parts must not be empty.`
    for (const [place, part] of (content.parts ?? []).entries()) yield* ofPart(part, `${at}[${place}]`)
    yield* ofOrder(content, contents[index - 1], contents[index + 1])
    const [first] = calls(content)
    if (first && index > turn && !first.thoughtSignature)
      yield `Function call is missing a thought_signature in functionCall parts: \`${first.functionCall?.name}\`, position ${index + 1}.`
  }
  if (contents.at(-1)?.role === "model") yield "Requests ending with a model turn are not supported."
}

function* ofPart(part: Part, at: string) {
  if (!DATA.some((key) => part[key] !== undefined))
    yield `${at}.data: required oneof field 'data' must have one initialized field`
  const args = part.functionCall?.args
  if (args !== undefined && args?.constructor !== Object)
    yield `Invalid value at '${at}.function_call.args' (type.googleapis.com/google.protobuf.Struct)`
  if (part.thoughtSignature && ![signatureOf(part), ...PLACEHOLDERS].includes(part.thoughtSignature))
    yield "Corrupted thought signature."
}

function* ofOrder(content: Content, before?: Content, after?: Content) {
  if (results(content).length > 0 && calls(before).length === 0)
    yield "Please ensure that function response turn comes immediately after a function call turn."
  if (calls(content).length === 0) return
  if (!before || before.role === "model")
    yield "Please ensure that function call turn comes immediately after a user turn or after a function response turn."
  if (results(after).length !== calls(content).length)
    yield "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn."
}
