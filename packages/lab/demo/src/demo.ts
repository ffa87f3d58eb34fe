import type { ProtocolName } from "#lab/protocols"
import { REPORT, TOTAL } from "./findings"
import { mend } from "./mend"
import { paint, print } from "./print"
import { arriving, rescue, STALL_SECONDS, type Outcome } from "./rescue"

const SPOKEN: Record<ProtocolName, string> = {
  anthropic: "Anthropic's Messages protocol",
  responses: "OpenAI's Responses protocol, and writes files with `patch`",
  gemini: "Gemini's protocol",
  chat: "the OpenAI-compatible chat protocol",
}

export const NOTHING_ARRIVES =
  "Gemini sends a call only when it is whole, so the findings never reached opencode and no build can save them."

/** Plays the incident on stock, on our build, and with its automatic rescue off. True if every finding that reached opencode was rescued. */
export async function demo(binaries: { stock: string; ours: string }, protocol: ProtocolName) {
  console.log(
    "\nThe model is scripted. opencode, its tools and their results are real, and run in a temporary home.\n" +
      `The model speaks ${SPOKEN[protocol]}.\n` +
      `The findings are only in the half-written call. The stall time-out is ${STALL_SECONDS} seconds, in place of 5 minutes.`,
  )
  const incident = { protocol, where: "tool input", narrate: print } as const
  heading("1. Stock opencode")
  const before = await rescue(binaries.stock, { ...incident, patience: 2.5 * STALL_SECONDS * 1000 })
  heading("2. opencode-supervise, in a headless run")
  const mended = await mend(binaries.ours, protocol, print)
  heading("3. opencode-supervise with automatic rescue off, so that the parent does it")
  const after = await rescue(binaries.ours, incident)

  heading("Result")
  console.log(summary("Stock opencode", before))
  const whole = mended.code === 0 && mended.written === TOTAL && mended.parentRequests === 2
  const extra = `${mended.parentRequests - 2} extra requests of the parent`
  const byItself = `${"opencode-supervise".padEnd(20)}${extra}, ${mended.written} of ${TOTAL} findings in ${REPORT}`
  console.log(paint(whole ? "green" : "red", byItself))
  const rescued = after.written === arriving(protocol) && !after.stillHung
  const colour = !rescued ? "red" : after.written === TOTAL ? "green" : "yellow"
  console.log(paint(colour, summary("With rescue off", after)))
  if (arriving(protocol) === 0)
    console.log(`${NOTHING_ARRIVES}\nIn the second run the child had also said its findings, and text does arrive.`)
  return rescued && whole
}

const heading = (text: string) => console.log(paint("bold", `\n${`== ${text} `.padEnd(80, "=")}\n`))

const summary = (name: string, outcome: Outcome) =>
  `${name.padEnd(20)}parent ${outcome.notice ? "told" : "not told"}, child ${outcome.stillHung ? "still hung" : "stopped"}, ` +
  `${outcome.written} of ${TOTAL} findings in ${REPORT}`
