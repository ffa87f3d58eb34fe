import { randomUUID } from "node:crypto"
import { merge, nesting, rules } from "#lab/config"
import { isRunEnd } from "#lab/wire"
import { rootWith } from "../sessions"

/** Nesting is allowed, nothing asks but an edit, and each output token of `lab/m` costs a cent. */
export const base = [
  nesting,
  rules("allow", "subagent_cancel", "subagent_remove"),
  { providers: { lab: { models: { m: { cost: { input: 0, output: 10_000 } } } } } },
]

export const dollars = (amount) => ({ tokens: { input: 1, output: Math.round(amount * 100) } })

export const supervision = (settings) => ({ experimental: { subagent_supervision: settings } })

/** A root in a project of its own with these settings. */
export const rootUnder = (lab, settings, ...more) =>
  rootWith(lab, randomUUID().slice(0, 8), merge(supervision(settings), ...more))

export const task = (prompt, more = {}) => ({ agent: "general", description: prompt, prompt, ...more })

export const runEnds = (session) => session.events().filter(isRunEnd)

/** Spends a step on a call that returns at once. No two are alike, which would be a loop. */
export const busy = (step, ending) =>
  step.call("read", { path: "opencode.json", limit: step.request.messages.length }).end(ending)

/** Has a held session launch a child for each prompt in one step, and gives them in the order of the prompts. */
export async function launchAll(lab, parent, step, prompts, more = { background: true }) {
  for (const prompt of prompts) step.call("subagent", task(prompt, more))
  step.end()
  return lab.until("the children to start", () => {
    const links = lab.events.all.filter(
      (event) => event.type === "rpc.subagent.linked" && event.data.parentSessionID === parent.id,
    )
    const children = prompts.map((prompt) => links.find(({ data }) => data.description === prompt))
    const sessions = children.every(Boolean) && children.map(({ data }) => lab.session(data.childSessionID))
    return sessions && sessions.every((child) => child.states().length > 0) && sessions
  })
}

/** The step with which a root answers a prompt. */
export async function turn(root) {
  const step = root.step()
  await root.prompt("Go.")
  return step
}

/** Changes the settings of a root's project, and waits until opencode has them. */
export async function reconfigure(lab, root, settings) {
  const { directory } = (await root.info()).location
  const since = lab.events.mark()
  lab.configure(directory, supervision(settings))
  await lab.events.until((event) => event.type === "config.updated" && event.location?.directory === directory, {
    since,
  })
}
