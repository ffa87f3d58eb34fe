export * as SubagentReplay from "./replay.js"

import type { Message } from "@opencode/ai"

/**
 * Leaves out reasoning that led to nothing: that of a step which was cut after it, or which ended with it. Anthropic
 * refuses a message that ends in a thinking block, and OpenAI a reasoning item without the item that follows it. The
 * stored message stays as it is, so they would refuse every later request too.
 */
function withoutLooseReasoning(message: Message): Message[] {
  if (message.role !== "assistant" || !message.content.some((part) => part.type === "reasoning")) return [message]
  // Blank text is not sent.
  const last = message.content.findLastIndex(
    (part) => part.type !== "reasoning" && (part.type !== "text" || part.text.trim() !== ""),
  )
  if (last === message.content.length - 1) return [message]
  return last < 0 ? [] : [{ ...message, content: message.content.slice(0, last + 1) }]
}

/** A history that every provider accepts, wherever its steps were cut. A sound one comes back unchanged. */
export const repair = (messages: readonly Message[]): Message[] => messages.flatMap(withoutLooseReasoning)
