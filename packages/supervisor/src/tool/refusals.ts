export * as SuperviseRefusals from "./refusals.js"

import type { Tool } from "@opencode/schema/tool"
import { Effect } from "effect"
import { SubagentAccess } from "../control/access.js"
import { Host } from "../host/host.js"

/** Makes the function that adds the next step to a refusal of opencode's own `subagent` tool, which names none. */
export const make = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const access = yield* SubagentAccess.make

  const next = Effect.fnUntraced(function* ({ sessionID }: Tool.Context, { message, error }: Tool.Error) {
    if (/^Unknown agent|cannot run as a subagent$/.test(message)) {
      const { data } = yield* Effect.orDie(ctx.agent.list())
      const usable = data.filter(({ mode, hidden }) => mode !== "primary" && !hidden).map(({ id }) => id)
      return usable.length > 0 ? `Use one of these as "agent": ${usable.join(", ")}.` : "Do the work yourself."
    }
    if (/^Subagent session not found|is not a child of/.test(message))
      return (yield* Effect.flip(access.notYours(sessionID, "sessionID"))).message
    if (message.startsWith("Subagent depth limit")) return "Only the user can. Do the work yourself."
    const blocked = Object(error)._tag === "Permission.BlockedError"
    return blocked ? "A rule forbids this agent. Use another, or do the work yourself." : undefined
  })

  return (context: Tool.Context) => (error: Tool.Error) =>
    Effect.flatMap(next(context, error), (line) =>
      Effect.fail(line ? Object.assign(error, { message: `${error.message}\n${line}` }) : error),
    )
})
