export * as SubagentRawInput from "./raw-input.js"

import type { LLMEvent } from "@opencode/ai"
import { Stream } from "effect"
import { SubagentCallInput } from "../read/call-input.js"
import type { SubagentRoute } from "./route.js"

// No provider checks the JSON of input that streams as it is written. opencode refuses the whole call for one raw tab.

type InputEnd = Extract<LLMEvent, { readonly type: "tool-input-end" }>

/** `end` is the last input that ended. It has what the provider needs to know the call again, such as a signature. */
function mended(event: LLMEvent, end: InputEnd | undefined): LLMEvent {
  if (event.type !== "tool-input-error") return event
  const { raw, ...call } = event
  const input = SubagentCallInput.complete(raw)
  const providerMetadata = end?.id === call.id ? end.providerMetadata : undefined
  return input ? { ...call, type: "tool-call", input, providerMetadata } : event
}

/** Lets a call run whose only fault is a raw tab, line break or other control character in a string. */
export const accept: SubagentRoute.Amendment = (route) => ({
  streamPrepared: (...args) =>
    Stream.suspend(() => {
      const last: { end?: InputEnd } = {}
      return Stream.map(route.streamPrepared(...args), (event) => {
        if (event.type === "tool-input-end") last.end = event
        return mended(event, last.end)
      })
    }),
})
