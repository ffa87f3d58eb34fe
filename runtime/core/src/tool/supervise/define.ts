import type { Tool } from "@opencode/schema/tool"
import type { Effect, Schema } from "effect"
import type { ToolFailure } from "#host/tool-failure"
import type { SuperviseAccess } from "./access.js"

/** A direct tool. A rule that denies its permission action for every agent hides it. */
export const define = <Input extends Schema.Codec<object, unknown> & { readonly fields: object }>(tool: {
  readonly name: string
  readonly permission: SuperviseAccess.Action
  readonly description: string
  readonly input: Input
  readonly execute: (input: Input["Type"], context: Tool.Context) => Effect.Effect<Tool.Result<undefined>, ToolFailure>
}): Tool.Info & { readonly input: Input } => ({
  name: tool.name,
  options: { codemode: false, permission: tool.permission },
  description: tool.description,
  input: tool.input,
  execute: tool.execute,
})
