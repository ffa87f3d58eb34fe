import { Data } from "effect"

export class ToolFailure extends Data.TaggedError("Tool.Error")<{ message: string }> {}
