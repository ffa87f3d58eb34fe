import type { Step } from "./step"

/**
 * Starts the call with which this step's model writes a new file: `write`, or `patch` where it is offered that
 * instead, as GPT models are. The call stays half-written until `finish()`.
 */
export function startFile(step: Step, path: string) {
  const patches = step.request.tools.includes("patch")
  const more = (text: string) => step.moreInput(JSON.stringify(text).slice(1, -1))
  if (patches) {
    step.toolInput("patch", '{"patchText":"')
    more(`*** Begin Patch\n*** Add File: ${path}\n`)
  }
  if (!patches) step.toolInput("write", `{"path":${JSON.stringify(path)},"content":"`)
  return {
    lines(lines: string[]) {
      lines.forEach((line) => more(`${patches ? "+" : ""}${line}\n`))
      return this
    },
    finish: () => step.moreInput(patches ? '*** End Patch"}' : '"}'),
  }
}
