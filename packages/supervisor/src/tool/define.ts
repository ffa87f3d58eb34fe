import type { Tool } from "@opencode/schema/tool"
import { Effect, type Schema } from "effect"
import { ToolFailure } from "./failure.js"
import type { SubagentAccess } from "../control/access.js"
import { SubagentActor } from "../control/actor.js"
import { SubagentAdvice } from "../delivery/advice.js"
import type { RunTree } from "../run/tree.js"

/** The error of a call, with the next step that a caller with these tools can take. */
export const failure = (
  { message, advice }: { readonly message: string; readonly advice?: SubagentAdvice.Advice },
  tools: SubagentAdvice.Tools = [],
): ToolFailure => new ToolFailure({ message: SubagentAdvice.all(message, advice ?? "")(tools) })

export const callerOf = (live: RunTree.Interface, sessionID: string): SubagentAdvice.Reader => ({
  sessionID,
  tools: SubagentAdvice.toolsOf(live.get(sessionID)),
  model: live.get(sessionID)?.run?.model,
  polls: (live.get(sessionID)?.run?.polls ?? 0) > 2,
})

/** A direct tool. A rule that denies its permission action for every agent hides it. */
export const define =
  <Input extends Schema.Codec<object, unknown> & { readonly fields: object }>(tool: {
    readonly name: string
    readonly permission: SubagentAccess.Action | "ask_parent"
    readonly description: string
    readonly input: Input
    readonly execute: (
      input: Input["Type"],
      context: Tool.Context,
      actor: SubagentActor.Actor,
      caller: SubagentAdvice.Reader,
    ) => Effect.Effect<Tool.Result<undefined>, ToolFailure | SubagentActor.RefusedError>
  }) =>
  (live: RunTree.Interface): Tool.Info & { readonly input: Input } => ({
    name: tool.name,
    options: { codemode: false, permission: tool.permission },
    description: tool.description,
    input: tool.input,
    execute: (input, context) => {
      const caller = callerOf(live, context.sessionID)
      const result = tool.execute(input, context, SubagentActor.agent(context), caller)
      return Effect.mapError(result, (error) => failure(error, caller.tools))
    },
  })
