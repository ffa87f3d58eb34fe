export * as RunFeed from "./feed.js"

import type { Session } from "@opencode/schema/session"
import { Effect, FiberSet, Layer } from "effect"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentEvents } from "./events.js"
import { RunRegistry } from "./registry.js"

/** Tells the registry when the session is idle, which spans the gap between a wake-up and its first event. */
const idler = Effect.gen(function* () {
  const host = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const fork = yield* FiberSet.makeRuntime()
  return (sessionID: Session.ID) =>
    void fork(
      Effect.andThen(
        host.session.wait(sessionID),
        Effect.sync(() => registry.feed(sessionID, { type: "idle" })),
      ),
    )
})

/** Makes the function to call after something that may have woken a session, which must not look idle meanwhile. */
export const follower = Effect.zipWith(
  RunRegistry.Service,
  idler,
  (registry, idle) => (sessionID: Session.ID) =>
    Effect.map(registry.open(sessionID, { type: "woken" }), (info) => info && idle(sessionID)),
)

/** Feeds the registry with all that opencode says of its sessions. */
export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const host = yield* Host.Service
    const observer = yield* SessionObserver.Service
    const registry = yield* RunRegistry.Service
    const idle = yield* idler

    yield* observer.all((event) => {
      const input = SubagentEvents.input(event)
      const sessionID = input && SessionObserver.subject(event)
      if (!input || sessionID === undefined) return
      if (input.type === "started") return Effect.map(registry.open(sessionID, input), (info) => info && idle(info.id))
      if (input.type === "ended" || input.type === "asked") return registry.open(sessionID, input)
      // Nobody watches what a root writes.
      if (input.type !== "output" || registry.get(sessionID)?.parentID) registry.feed(sessionID, input)
    })

    yield* observer.each({
      "session.inbox.enqueued": ({ data: { sessionID, item } }) => {
        const info = item.type === "user" ? registry.get(sessionID) : undefined
        if (info) registry.feed(sessionID, { type: "changed", session: { prompts: info.prompts + 1 } })
      },
    })

    host.tap("input", ({ sessionID, text }) => void registry.feed(sessionID, SubagentEvents.output(text)))

    // Bytes that arrive while the model is silent tell a provider that still sends keep-alives from a dead connection.
    host.tap("bytes", ({ sessionID, sent }) => {
      const { run, heard } = registry.get(sessionID) ?? {}
      if (!run?.stallAfter) return
      const last = Math.max(heard?.awake ?? 0, run.connectedAt ?? 0)
      if (sent || registry.now().awake - last > run.stallAfter / 8) registry.feed(sessionID, { type: "connected" })
    })

    yield* host.hook("remove", ({ sessionID }) =>
      Effect.sync(() => void registry.feed(sessionID, { type: "changed", session: { life: "deleting" } })),
    )

    const byPlugin = { ending: { reason: "cancelled", by: "plugin" }, tell: true } as const
    yield* host.hook("plugin.interrupt", ({ sessionID }) =>
      Effect.sync(() => void registry.feed(sessionID, { type: "interrupting", stop: byPlugin })),
    )
  }),
)
