export * as Hooks from "./hooks.js"

import { Effect } from "effect"
import type { Note, ServerContext, ServerHooks, Taps } from "./powers.js"

type Handler = (event: never) => Effect.Effect<void>

/** Calls these one after another. Every token is an event, so one that has nothing to wait for costs its caller no step. */
export function inTurn<Of>(
  handlers: ReadonlyArray<(event: Of) => Effect.Effect<void>>,
  event: Of,
  from = 0,
): Effect.Effect<void> {
  for (let index = from; index < handlers.length; index++) {
    const work = handlers[index]!(event)
    if (work !== Effect.void) return Effect.flatMapEager(work, () => inTurn(handlers, event, index + 1))
  }
  return Effect.void
}

/** Keeps what is registered with `hook` and `tap`, for a host to call. */
export function make() {
  const handlers = new Map<string, readonly Handler[]>()
  const taps = new Map<string, ReadonlyArray<(event: never) => void>>()

  const hook: ServerContext["hook"] = (name, handler) =>
    Effect.acquireRelease(
      Effect.sync(() => void handlers.set(name, [...(handlers.get(name) ?? []), handler])),
      () => Effect.sync(() => handlers.set(name, handlers.get(name)?.filter((each) => each !== handler) ?? [])),
    )
  const tap: ServerContext["tap"] = (name, listener) => void taps.set(name, [...(taps.get(name) ?? []), listener])

  return {
    hook,
    tap,
    trigger: <Name extends keyof ServerHooks>(name: Name, event: ServerHooks[Name]): Effect.Effect<void> =>
      Effect.suspend(() => inTurn(handlers.get(name) ?? [], event as never)),
    send<Name extends keyof Taps>(name: Name, event: Taps[Name]): void {
      for (const listener of taps.get(name) ?? []) listener(event as never)
    },
  }
}

export type Interface = ReturnType<typeof make>

/** Adds a note to the messages of a request, as the user's. */
export function insert(request: { messages: unknown[] }, { text }: Note, at?: number): void {
  // At an agent's last step, opencode ends the request with a message in the model's name, which has to stay last.
  const end = at ?? request.messages.findLastIndex((message) => Object(message).role !== "assistant") + 1
  request.messages = request.messages.toSpliced(end, 0, { role: "user", content: [{ type: "text", text }] })
}
