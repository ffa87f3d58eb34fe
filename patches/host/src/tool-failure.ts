import { Data } from "effect"

/** opencode knows the error of a tool by this tag. */
export class ToolFailure extends Data.TaggedError("Tool.Error")<{ message: string }> {}
