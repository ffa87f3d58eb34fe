export * as SubagentReplay from "./replay.js"

import type { ContentPart, Message } from "@opencode/ai"
import { Predicate } from "effect"
import { SubagentQuote } from "../read/quote.js"
import { SubagentText } from "../text.js"

const hasItemID = (part: ContentPart) =>
  "providerMetadata" in part &&
  Object.values(part.providerMetadata ?? {}).some((metadata) => Predicate.hasProperty(metadata, "itemId"))

/** Blank text is not sent. */
const isOutput = (part: ContentPart) => part.type !== "reasoning" && (part.type !== "text" || part.text.trim() !== "")

/**
 * Reasoning that led to nothing: its step ended after it, or was cut there. Anthropic refuses a message that ends in a
 * thinking block, and OpenAI a reasoning item without the item that follows it. The stored message stays as it is, so
 * they would refuse every later request too.
 */
function isLoose(part: ContentPart, index: number, content: readonly ContentPart[]): boolean {
  if (part.type !== "reasoning") return false
  const next = content.find((other, at) => at > index && isOutput(other))
  if (!next) return true
  // OpenAI knows the item that follows by its ID. A call that was cut is stored with neither that nor an input.
  const cut = next.type === "tool-call" && Object.keys(next.input ?? {}).length === 0 && !hasItemID(next)
  return cut && hasItemID(part)
}

/** A history that every provider accepts, wherever its steps were cut. A sound one comes back unchanged. */
export const repair = (messages: readonly Message[]): Message[] =>
  messages.flatMap((message) => {
    if (!message.content.some(isLoose)) return [message]
    const content = message.content.filter((part, index, all) => !isLoose(part, index, all))
    return content.some(isOutput) ? [{ ...message, content } as Message] : []
  })

const KEPT = 2_000

// Each UTF-16 unit takes up to three bytes in UTF-8.
const mayBeFiled = (part: ContentPart) => part.type === "text" && part.text.length * 3 > SubagentQuote.ROOM

/**
 * opencode stores a text that was cut and sends it with every later request, even one that is larger than the context.
 * Once a quote has moved that text to a file, its start is enough.
 */
export const abridge = (messages: readonly Message[]): Message[] =>
  messages.map((message, index) => {
    if (message.role !== "assistant" || !message.content.some(mayBeFiled)) return message
    const later = messages.slice(index + 1).flatMap((each) => (each.role === "user" ? each.content : []))
    const content = message.content.map((part) => {
      if (part.type !== "text" || !mayBeFiled(part)) return part
      const filed = later.some((each) => each.type === "text" && each.text.includes(SubagentQuote.endOf(part.text)))
      return filed
        ? { ...part, text: `${SubagentText.head(part.text, KEPT)}\n[The rest is in the file named below.]` }
        : part
    })
    return { ...message, content }
  })
