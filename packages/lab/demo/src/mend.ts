import { rescueAfter } from "#lab/config"
import { Lab, type LabOptions } from "#lab/lab"
import { modelOn, type ProtocolName } from "#lab/protocols"
import { invent, REPORT, TOTAL } from "./findings"
import type { Narrator } from "./parent"
import { arriving, hang, stage, STALL_SECONDS, writer } from "./rescue"

const TASK = `Have a subagent audit the request handlers and write its findings to ${REPORT}.`

export const mending: LabOptions = { ...stage, config: rescueAfter(`${STALL_SECONDS} seconds`), serve: false }

/** Plays the incident with the default settings, in a lab of its own. */
export const mend = (binary: string, protocol: ProtocolName, narrate?: Narrator) =>
  Lab.with({ ...mending, binary }, (lab) => playHeadless(lab, protocol, narrate))

/** In a headless run, a foreground child hangs in its final write. The parent's model only delegates and answers. */
export async function playHeadless(lab: Lab, protocol: ProtocolName, narrate: Narrator = () => {}) {
  const findings = invent()
  const parentStep = () => lab.model.take((request) => !request.parentID, "a step of the parent")
  lab.model.respond("hold")
  await narrate({ type: "user", text: `opencode run "${TASK}"` })
  const ran = lab.run(["run", "--standalone", "--model", modelOn(protocol), TASK])

  const first = await parentStep()
  const input = { agent: "general", description: "Audit the handlers", prompt: `Audit them. Write ${REPORT}.` }
  await narrate({ type: "call", tool: "subagent", input })
  first.call("subagent", input).end()
  // Nothing of a half-written call leaves Gemini, so there the child has also said its findings.
  await hang(lab, findings, arriving(protocol) > 0 ? "tool input" : "text")
  await narrate({
    type: "scene",
    text: `The child makes ${TOTAL} findings, starts to write them, and its stream hangs.`,
  })
  const write = writer()
  lab.model.respond((step) => (step.request.parentID ? write(step) : step.text(`The audit is in ${REPORT}.`).end()))

  const { code, stdout } = await ran
  const requests = lab.model.requests.all.filter(
    ({ sessionID, kind }) => sessionID === first.request.sessionID && kind === "step",
  )
  const result = requests.at(-1)?.result(first.sent.callIDs[0] ?? "") ?? ""
  await narrate({ type: "result", text: result, error: false })
  await narrate({ type: "parent", text: stdout.trim() })
  const report = lab.sandbox.read(REPORT) ?? ""
  return {
    code,
    result,
    /** An untroubled run has two: one to delegate, and one to answer. */
    parentRequests: requests.length,
    written: findings.filter((finding) => report.includes(finding)).length,
  }
}
