export * as SubagentOrder from "./order.js"

import { Effect } from "effect"
import { Host } from "../host/host.js"
import { RunRegistry } from "../run/registry.js"

const PROMPTING = ["subagent", "subagent_send"]

/** Waits until no stop of this session's subtree is under way. */
export const afterStop = (registry: RunRegistry.Interface, sessionID: string): Effect.Effect<void> =>
  Effect.asVoid(registry.until(() => !registry.get(sessionID)?.halting, sessionID))

/** Has a prompt that comes after a stop wait for that, so that it is the child's next task and is not stopped too. */
export const register = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const host = yield* Host.Service
  const registry = yield* RunRegistry.Service

  yield* ctx.session.hook("prompt", ({ sessionID }) => afterStop(registry, sessionID))

  // opencode runs the calls of one step side by side.
  yield* ctx.tool.hook("execute.before", ({ tool, input, sessionID, id }) => {
    const childID: unknown = PROMPTING.includes(tool) && Object(input).sessionID
    if (typeof childID !== "string" || childID === "") return Effect.void
    const cancelling = () => {
      const calls = registry.get(sessionID)?.run?.calls ?? []
      const own = calls.findIndex((call) => call.id === id)
      return calls.some(
        ({ name, sent = {} }, index) =>
          index < own && name === "subagent_cancel" && JSON.stringify(sent).includes(childID),
      )
    }
    return Effect.andThen(host.caughtUp, Effect.asVoid(registry.until(() => !cancelling(), sessionID)))
  })
})
