export * as SubagentCheckNotice from "./check.js"

import type { Subagent } from "#api/subagent"
import { SubagentText } from "../text.js"

const OUTPUT = 2_000

/** What a result says of its check. A run that had none, or never got as far, gets no line. */
export function lines(check: Subagent.Check | undefined): string[] {
  if (!check) return []
  const { passed, attempts, output } = check
  const command = SubagentText.quote(check.command, 500)
  const earlier = attempts > 1 ? ` on attempt ${attempts}. It had failed after each answer but the last` : ""
  if (passed) return [`Checked: ${command} passed${earlier}.`]
  if (attempts === 0) return [`Unchecked: ${command} did not run, so nothing shows that the task is done. ${output}`]
  if (output === undefined) return [`Unchecked: ${command} passed, but the subagent went on working after that.`]
  const end = SubagentText.json(SubagentText.tail(output, OUTPUT))
  return [`The check ${command} failed ${SubagentText.count(attempts, "time")}. The end of its output: ${end}`]
}
