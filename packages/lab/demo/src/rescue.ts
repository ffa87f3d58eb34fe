import { stallAfter } from "#lab/config"
import { Lab, type LabOptions } from "#lab/lab"
import { justAnswer, type Responder } from "#lab/model"
import type { ProtocolName } from "#lab/protocols"
import type { Session } from "#lab/session"
import { startFile } from "#lab/writing"
import { findIn, invent, REPORT, TOTAL } from "./findings"
import { Parent, type Narrator } from "./parent"
import { followUp, supervise, type Remedy } from "./remedies"

const TASK = `Have a subagent audit the request handlers in the background and write its findings to ${REPORT}.`
const NUDGE = "How is the audit going?"

/** The default time-out is five minutes. */
export const STALL_SECONDS = 2
export const stage: LabOptions = { config: stallAfter(`${STALL_SECONDS} seconds`), backoff: true }

/** How many findings reach opencode from inside a call that is never finished. Gemini sends a call only when whole. */
export const arriving = (protocol: ProtocolName) => (protocol === "gemini" ? 0 : TOTAL)

export interface Incident {
  /** By default, the lab's. */
  protocol?: ProtocolName
  /** Where the findings are when the stream hangs: in the answer's text, or only in the input of the call. */
  where?: "text" | "tool input"
  /** By default, the best that the tools on offer allow. */
  remedy?: Remedy
  agent?: string
  /** How long the user waits for the parent to hear of the hang before asking, in ms. */
  patience?: number
  /** Is awaited, so it also sets the pace. */
  narrate?: Narrator
  /** Types a prompt. By default over HTTP, to a new root. */
  type?: (text: string) => Promise<unknown>
  /** Answers a permission ask. By default over HTTP, with "allow once". */
  approve?: (root: Session) => Promise<unknown>
  /** Is told how it went before the parent's last answer, after which a viewer may leave at any moment. */
  decided?: (outcome: { written: number; stillHung: boolean }) => void
}

export type Outcome = Awaited<ReturnType<typeof play>>

/** Plays the incident on a binary, in a lab of its own. */
export const rescue = (binary: string, incident: Incident = {}) =>
  Lab.with({ ...stage, binary }, (lab) => play(lab, incident))

/** A background child hangs with its findings unwritten, and its parent does what it can about that. */
export async function play(lab: Lab, incident: Incident = {}) {
  const { narrate = () => {}, patience = 30_000, agent = "general" } = incident
  const type = incident.type ?? (await prompter(lab, incident.protocol))
  const user = async (text: string) => {
    await narrate({ type: "user", text })
    await type(text)
  }
  const findings = invent()
  const count = (text = "") => findings.filter((finding) => text.includes(finding)).length

  lab.model.respond("hold")
  await user(TASK)
  const first = await lab.model.take((request) => !request.parentID, "the parent's first step")
  const root = lab.session(first.request.sessionID)
  const parent = new Parent(root, first, narrate)
  answerAsks(lab, root, incident)

  const hanging = hang(lab, findings, incident.where ?? "text")
  const input = { agent, description: "Audit the handlers", prompt: `Audit them. Write ${REPORT}.`, background: true }
  const launched = await parent.call("subagent", input, "I will delegate that.")
  const childID = /ses_\w+/.exec(launched.text)?.[0]
  if (!childID) throw new Error(`subagent started no child: ${launched.text}`)
  const hung = await hanging
  await parent.answer("The audit is running in the background.")
  await narrate({
    type: "scene",
    text: `The child makes ${TOTAL} findings, starts to write them, and its stream hangs.`,
  })

  const woken = await lab.model.take((request) => request.sessionID === root.id, "a wake", patience).catch(() => {})
  // A notice that came before the parent had ended its turn is in that turn's last request.
  const notice = woken?.request.news ?? (await root.notices()).at(0)?.text
  if (notice) await narrate({ type: "notice", text: notice })
  if (!notice) await narrate({ type: "scene", text: `${patience / 1000} s pass. Nobody tells the parent.` })
  if (!woken) await user(NUDGE)
  parent.step = woken ?? (await root.step())

  const remedy = incident.remedy ?? (first.request.tools.includes("subagent_fork") ? supervise : followUp)
  root.hold()
  lab.model.respond(writer())
  await remedy(parent, childID)
  const calls = parent.calls.slice(1)

  const children = await root.children()
  await Promise.all(children.filter((child) => child.id !== childID || !hung.open).map((child) => child.idle()))
  const check = await parent.call("read", { path: REPORT }, "Now to check the report.")
  // `written` is how many findings are in the file on disk.
  const state = () => ({ written: count(lab.sandbox.read(REPORT)), stillHung: hung.open })
  incident.decided?.(state())
  await parent.answer(check.error ? "There is no report." : `${REPORT} has ${findIn(check.text).length} findings.`)
  await root.respond(justAnswer).idle()

  return {
    rootID: root.id,
    childID,
    /** What woke the parent unasked, if anything did. */
    notice,
    /** The remedy's calls. */
    calls,
    /** How many findings those calls showed to the parent. */
    read: count(calls.map((call) => call.text).join("\n")),
    ...state(),
  }
}

async function prompter(lab: Lab, protocol?: ProtocolName) {
  const root = await lab.root({ title: "Audit", protocol })
  return (text: string) => root.prompt(text)
}

function answerAsks(lab: Lab, root: Session, { narrate, approve }: Incident) {
  const answer = async (action: string) => {
    await narrate?.({ type: "scene", text: `opencode asks for the permission ${action}, and the user allows it.` })
    await (approve ? approve(root) : (await root.ask()).allow())
  }
  lab.events.on((event) => {
    if (event.type !== "permission.asked" || event.data.sessionID !== root.id) return
    answer(event.data.action).catch((error) => lab.model.errors.push(error))
  })
}

export async function hang(lab: Lab, findings: string[], where: Incident["where"]) {
  const step = await lab.model.take((request) => request.parentID, "the child's first step")
  if (where === "text") findings.forEach((finding) => step.text(`${finding}\n`))
  const file = startFile(step.text("Writing the report."), REPORT).lines(["# Audit"])
  if (where === "tool input") file.lines(findings)
  return step.received()
}

/** A model that is asked for the write-up. It writes the findings that are in its request, and knows no others. */
export function writer(): Responder {
  const wrote = new Set<string>()
  return (step) => {
    const known = findIn(step.request.text)
    if (known.length === 0) return step.text("I have no findings to write.").end()
    if (wrote.has(step.request.sessionID)) return step.text(`I wrote ${known.length} findings to ${REPORT}.`).end()
    wrote.add(step.request.sessionID)
    return startFile(step, REPORT)
      .lines(["# Audit", ...known])
      .finish()
      .end()
  }
}
