import { expect } from "vitest"
import { advisedCall } from "../facts"

/** A parent that does exactly what a text says: the first call that it names, with the arguments that it gives. */
export async function follow(parent, child, text, prompt = "Finish the task.") {
  const { tool, input: advised, fresh } = advisedCall(text)
  const input = { prompt, ...(!fresh && { sessionID: child.id }), ...advised }
  if (tool === "subagent") return parent.spawn({ ...input, background: true })
  return parent.launch(tool, tool === "subagent_fork" ? { ...input, background: true } : input)
}

/** Has a child's provider refuse a request above `bytes`, a compaction too, and `respond` to the others. */
export function narrow(lab, child, bytes, respond) {
  lab.model.scriptedCompactions.add(child.id)
  child.respond((step) => {
    if (step.request.bytes > bytes)
      return step.fail(400, { message: "This model's maximum context length is exceeded" })
    return step.request.kind === "compaction"
      ? step.text("## Objective\n- Finish the task.\n\n## Next Move\n1. Continue.").end()
      : respond(step)
  })
}

export const completes = async (parent, child, answer = "All done.") => {
  const step = await child.finish(answer)
  expect((await parent.notice(child, { state: "completed" })).text).toContain(answer)
  return step.request
}
