export * as AskParentTool from "./ask-parent.js"

import type { Permission } from "@opencode/schema/permission"
import { Effect, Schema } from "effect"
import { SubagentQuestion } from "../control/question.js"
import { define } from "./define.js"
import { SuperviseOutput } from "./output.js"

export const name = "ask_parent"

const NOBODY =
  "Nobody will answer. Choose the safest way, do nothing that cannot be undone, and say in your answer what you left undecided."

/** Adds the tool to an agent of opencode's that denies all but a few. The user's own rules come later, and so win. */
export function allow({ permissions }: { permissions: Permission.Rule[] }): void {
  const denial = permissions.findIndex(({ action, effect }) => action === "*" && effect === "deny")
  if (denial >= 0) permissions.splice(denial + 1, 0, { action: name, resource: "*", effect: "allow" })
}

export const make = Effect.map(SubagentQuestion.make, (ask) =>
  define({
    name,
    permission: name,
    description:
      "Ask the agent that gave you your task, and wait for its answer. Use it for a decision that you cannot safely make or look up, instead of guessing or ending with a question.",
    input: Schema.Struct({ question: Schema.String.annotate({ description: "With all that is needed to answer it" }) }),
    execute: ({ question }, context) =>
      Effect.map(ask(context, question), (answer) => SuperviseOutput.result(answer ?? NOBODY)),
  }),
)
