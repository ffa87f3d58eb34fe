import { REPORT, TOTAL } from "./findings"
import { paint, print } from "./print"
import { rescue, STALL_SECONDS, type Outcome } from "./rescue"

/** Plays the incident on stock and then on our build. True if every finding was rescued. */
export async function demo(binaries: { stock: string; ours: string }) {
  console.log(
    "\nThe model is scripted. opencode, its tools and their results are real, and run in a temporary home.\n" +
      `The stall time-out is set to ${STALL_SECONDS} seconds, in place of 5 minutes.`,
  )
  heading("1. Stock opencode")
  const before = await rescue(binaries.stock, { narrate: print, patience: 2.5 * STALL_SECONDS * 1000 })
  heading("2. opencode-supervise")
  const after = await rescue(binaries.ours, { narrate: print })

  const rescued = after.written === TOTAL && !after.stillHung
  heading("Result")
  console.log(summary("Stock opencode", before))
  console.log(paint(rescued ? "green" : "red", summary("opencode-supervise", after)))
  return rescued
}

const heading = (text: string) => console.log(paint("bold", `\n${`== ${text} `.padEnd(80, "=")}\n`))

const summary = (name: string, outcome: Outcome) =>
  `${name.padEnd(20)}parent ${outcome.notice ? "told" : "not told"}, child ${outcome.stillHung ? "still hung" : "stopped"}, ` +
  `${outcome.written} of ${TOTAL} findings in ${REPORT}`
