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

/** Spends a step on a call that returns at once. */
export const busy = (step, ending) => step.call("read", { path: "opencode.json" }).end(ending)
