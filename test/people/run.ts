import { randomUUID } from "node:crypto"
import { onTestFinished } from "vitest"

export const TASK = { agent: "general", description: "Audit", prompt: "Audit it.", background: true }

export const holding = (hold) => ({ experimental: { subagent_supervision: { hold_parent: hold } } })

/** Starts `opencode run`, on the lab's server unless it has none, and gives its root's first step. */
export async function begin(lab, flags = [], where = ["--server", lab.server.url]) {
  const message = `Begin-${randomUUID()}`
  const first = lab.model.take((request) => !request.parentID && request.news.includes(message))
  const { child: process, output, exited } = lab.sandbox.spawn(["run", ...where, ...flags, message], lab.launch())
  onTestFinished(() => void process.kill("SIGKILL"))
  const step = await first
  const rootID = step.request.sessionID
  lab.model.respond("hold", rootID)
  return {
    step,
    rootID,
    process,
    turn: () => lab.model.take((request) => request.sessionID === rootID),
    result: () => lab.waits.for("run to exit", () => exited).then((code) => ({ code, ...output })),
    prints: (text) => lab.poll(`run to print ${text}`, () => (output.stdout + output.stderr).includes(text)),
  }
}

/** The same, after the root has launched a background child and ended its turn. `hanging` is the child's step. */
export async function launched(lab, flags = [], { task = {}, where } = {}) {
  const run = await begin(lab, flags, where)
  run.step.call("subagent", { ...TASK, ...task }).end()
  const hanging = await lab.model.take((request) => request.parentID === run.rootID)
  const answer = async (text) => (await run.turn()).text(text).end().request
  await answer("Launched.")
  return { ...run, hanging, childID: hanging.request.sessionID, answer }
}

/** The lines that `run` ends with, from the heading of its list on. */
export const listOf = (stderr) => /^\d+ subagents? did not succeed.*/ms.exec(stderr)?.[0] ?? ""
