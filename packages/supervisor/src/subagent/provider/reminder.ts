export * as SubagentReminder from "./reminder.js"

import type { Message } from "@opencode/ai"
import { Context, Effect, Layer } from "effect"
import { Bus } from "#host/bus"
import type { Session } from "#host/session"
import { SessionEvent } from "#host/session-event"
import { SessionModelRequest } from "#host/session-model-request"
import { SubagentSalvage } from "../read/salvage.js"
import { RunRegistry } from "../run/registry.js"

/**
 * Stores a message for a child whose request is being made, and gives it for that request. It bypasses the inbox, from
 * which it would reach only the next step, and make a child that has just answered take another.
 */
export const tell = (bus: Bus.Interface, sessionID: Session.ID, text: string, description: string) =>
  Effect.as(bus.publish(SessionEvent.Synthetic, { sessionID, text, description }), {
    role: "user",
    content: [{ type: "text", text }],
  } satisfies Message)

/**
 * Gives a child its draft with the first request after a cut, whoever makes it go on: opencode's own retry, its
 * `subagent` tool, or a person. The quote is stored, so every later request has it, once.
 */
export const layer = Layer.effectContext(
  Effect.gen(function* () {
    const requests = yield* SessionModelRequest.Service
    const bus = yield* Bus.Service
    const registry = yield* RunRegistry.Service
    const salvage = yield* SubagentSalvage.make

    const primary: typeof requests.primary = Effect.fnUntraced(function* (input) {
      const { id, parentID } = input.session
      const run = registry.get(id)?.run
      // The cut may have ended an earlier run, of which a new child has none.
      const continued = !run?.worked && input.messages.length > 1
      const blocks = parentID && (run?.cutCall || continued) ? yield* salvage.forResume(id) : []
      if (blocks.length === 0) return yield* requests.primary(input)
      const text = SubagentSalvage.withQuote(blocks, continued ? "" : SubagentSalvage.REDO).trimEnd()
      const quote = yield* tell(bus, id, text, "Unfinished step")
      // At an agent's last step, opencode ends the request with a message in the model's name, which has to stay last.
      const end = input.messages.findLastIndex((message) => message.role !== "assistant") + 1
      return yield* requests.primary({ ...input, messages: input.messages.toSpliced(end, 0, quote) })
    })

    return Context.make(SessionModelRequest.Service, { ...requests, primary })
  }),
)
