import type { OpenCodeClient } from "@opencode/client/promise"
import { withWait } from "./wait"

type Events = ReturnType<OpenCodeClient["event"]["subscribe"]>

const ENDS = ["session.execution.succeeded", "session.execution.failed", "session.execution.interrupted"]

/** Passes events on, but keeps the end of a session's latest run back until `over`. */
async function* withhold(events: Events, sessionID: string, over: Promise<unknown>) {
  const source = events[Symbol.asyncIterator]()
  const state: { over?: true; wake?: () => void } = {}
  void over.then(() => Object.assign(state, { over: true }).wake?.())
  const held: Array<Events extends AsyncIterable<infer Event> ? Event : never> = []
  while (true) {
    const next = source.next()
    // `Promise.race` would leave a reaction on `over` for each event.
    await new Promise<void>((wake) => {
      state.wake = wake
      if (state.over) wake()
      next.then(() => wake(), wake)
    })
    if (state.over) yield* held.splice(0)
    const { done, value: event } = await next
    if (done) return
    if (
      event.type.startsWith("session.execution.") &&
      "sessionID" in event.data &&
      event.data.sessionID === sessionID
    ) {
      held.length = 0
      if (!state.over && ENDS.includes(event.type)) held.push(event)
    }
    if (held[0] !== event) yield event
  }
}

/**
 * `opencode run` stops at the end of the first run. With this client it goes on until `end` resolves, which may also be
 * sooner: it prints the later runs, and answers the asks of their subagents. `end` is called once the prompt is
 * admitted, with opencode's own wait for the session to be idle.
 */
export function span(
  client: OpenCodeClient,
  sessionID: string,
  end: (idle: Promise<unknown>) => Promise<void>,
): OpenCodeClient {
  const over = Promise.withResolvers<void>()
  const { event } = client
  return {
    ...withWait(client, (wait) => (input, options) => end(wait(input, options)).finally(over.resolve)),
    event: { ...event, subscribe: (options) => withhold(event.subscribe(options), sessionID, over.promise) },
  }
}
