import type { Json } from "../wire"
import type { Answer, Incoming, Protocol, Wire } from "./protocol"

export interface Rewrite {
  /** The ID that a call has in place of the protocol's own. */
  id(original: string): string
  /** What is sent in place of an event, which already has the new IDs. */
  frames(event: Json): string
}

/** The answer of a server that speaks a protocol in a way of its own. */
export function rewritten(protocol: Protocol, request: Incoming, wire: Wire, { id, frames }: Rewrite): Answer {
  const renamed = (key: string, value: Json) =>
    (key === "id" || key === "call_id") && /^(call|toolu)_/.test(value) ? id(value) : value
  const inner = protocol.answer(request, {
    announce: (callID) => wire.announce(id(callID)),
    write(frame) {
      const event = /^data: (\{[^\n]*)/m.exec(frame)?.[1]
      const replaced = event ? frames(JSON.parse(event, renamed)) : frame
      if (replaced) wire.write(replaced)
    },
  })
  return {
    text: (piece) => inner.text(piece),
    reasoning: (piece) => inner.reasoning(piece),
    call: (name, piece) => id(inner.call(name, piece)),
    input: (piece) => inner.input(piece),
    endPart: () => inner.endPart(),
    ping: () => inner.ping(),
    error: (status, message) => inner.error(status, message),
    end: (ending) => inner.end(ending),
  }
}
