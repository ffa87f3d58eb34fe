import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { hung } from "../sessions"

const lab = await sharedLab({ config: { compaction: { auto: false } } })

async function causeOf(status, message) {
  const root = await lab.root()
  const child = await hung(root)
  child.respond((step) => step.fail(status, { message }))
  child.hanging.fail(status, { message })
  await root.notice(child, { state: "error" })
  return (await child.record()).ending.cause
}

// Each wording is one that the provider's users have recorded, or that its server's source has.
test.each([
  ["xAI", 400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens."],
  ["Kimi", 400, "Invalid request: Your request exceeded model token limit: 131072 (requested: 200000)"],
  ["Z.ai", 400, "Prompt exceeds max length"],
  ["Z.ai, in Chinese", 400, "Prompt 超长"],
  ["Qwen", 400, "<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 202752]"],
  ["llama.cpp", 400, "the request exceeds the available context size, try increasing it"],
  ["llama.cpp, during an answer", 500, "Context size has been exceeded."],
  ["OpenAI", 400, "Input tokens exceed the configured limit of 272000 tokens."],
  ["Anthropic", 400, "input length and `max_tokens` exceed context limit: 136000 + 64000 > 200000"],
])("a full context at %s is an overflow", async (_, status, message) => {
  expect(await causeOf(status, message)).toBe("overflow")
})

test.each([
  [400, "too many tokens: max tokens must be less than or equal to 4096", "other"],
  [429, "Too many tokens, please wait before trying again.", "rate_limit"],
])("a %i that says %j is no overflow", async (status, message, cause) => {
  expect(await causeOf(status, message)).toBe(cause)
})
