import type { Tool } from "@opencode/schema/tool"
import { Effect, type Schema } from "effect"
import { ToolFailure } from "#host/tool-failure"
import type { SubagentAccess } from "../../subagent/control/access.js"
import { SubagentActor } from "../../subagent/control/actor.js"

export const failure = ({ message }: { readonly message: string }): ToolFailure => new ToolFailure({ message })

/** A direct tool. A rule that denies its permission action for every agent hides it. */
export const define = <Input extends Schema.Codec<object, unknown> & { readonly fields: object }>(tool: {
  readonly name: string
  readonly permission: SubagentAccess.Action
  readonly description: string
  readonly input: Input
  readonly execute: (
    input: Input["Type"],
    context: Tool.Context,
    actor: SubagentActor.Actor,
  ) => Effect.Effect<Tool.Result<undefined>, ToolFailure | SubagentActor.RefusedError>
}): Tool.Info & { readonly input: Input } => ({
  name: tool.name,
  options: { codemode: false, permission: tool.permission },
  description: tool.description,
  input: tool.input,
  execute: (input, context) => Effect.mapError(tool.execute(input, context, SubagentActor.agent(context)), failure),
})
