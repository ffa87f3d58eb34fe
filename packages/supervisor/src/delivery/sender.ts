export * as SubagentSender from "./sender.js"

import { Option, Schema } from "effect"
import type { SubagentDraft } from "../store/draft.js"
import { SubagentText } from "../text.js"

const KEY = "subagent.sender"
const EXCERPT = 500

const Sender = Schema.Struct({
  by: Schema.Literals(["user", "plugin"]),
  /** The start of the prompt, without any quoted draft. */
  prompt: Schema.String,
  interrupted: Schema.optionalKey(Schema.Boolean),
  forkedFrom: Schema.optionalKey(Schema.String),
})
type Sender = typeof Sender.Type
const decode = Schema.decodeUnknownOption(Sender)

const name = (by: string | undefined) => (by === "user" ? "The user" : "A plugin")

export const removed = (by: string | undefined): string =>
  `${name(by)} deleted this subagent. It can no longer be read or continued, and will not report again.`

/**
 * The metadata that marks a prompt as the user's or a plugin's. It is stored with the prompt, and so outlasts a crash.
 */
export function mark(by: string, { prompt, ...how }: Omit<Sender, "by">): Record<string, Sender> | undefined {
  if (by !== "user" && by !== "plugin") return undefined
  return { [KEY]: { by, prompt: SubagentText.excerpt(prompt, EXCERPT), ...how } }
}

/** The mark of a prompt that a person sent. */
export function ofPerson(metadata?: Record<string, unknown>): Sender | undefined {
  return Option.toArray(decode(metadata?.[KEY])).find(({ by }) => by === "user")
}

function deed({ interrupted, forkedFrom }: Sender): string {
  if (forkedFrom) return `forked this subagent from ${forkedFrom}, and told it`
  return interrupted ? "interrupted this subagent, and told it" : "told this subagent"
}

/** One line for each prompt of a run that the user or a plugin sent, since the parent has not seen those. */
export function lines(messages: readonly SubagentDraft.Drafted[]): string[] {
  const senders = messages.flatMap(({ message }) =>
    message.type === "user" ? Option.toArray(decode(message.metadata?.[KEY])) : [],
  )
  // What comes before a fork's first prompt was copied from its source.
  const first = senders.findLastIndex((sender) => sender.forkedFrom !== undefined)
  return senders
    .slice(Math.max(0, first))
    .map((sender) => `${name(sender.by)} ${deed(sender)}: ${SubagentText.json(sender.prompt)}`)
}
