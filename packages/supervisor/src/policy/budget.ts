export * as SubagentBudget from "./budget.js"

import { RunQueue } from "../run/queue.js"
import { RunState } from "../run/state.js"
import type { RunTree } from "../run/tree.js"
import type { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"
import { SubagentSettings } from "./settings.js"

export type Cap = Exclude<SubagentSettings.Limit, "running">
/** Why the supervisor stops a task. */
export type Bound = Cap | "looping"
type Limits = SubagentSettings.Info["limits"]

/** How much of each limit is used up. */
export type Totals = Readonly<Record<Cap, number>>

const CAPS: readonly Cap[] = ["tree_cost", "cost", "steps", "duration"]

// Costs are sums of fractions: ten steps of 0.1 add up to just under 1.
const EPSILON = 1e-9

export const fresh = (prompt: string): SubagentRows.Used => ({
  prompt,
  duration: 0,
  steps: 0,
  cost: 0,
  stepCost: 0,
  warned: false,
  rescues: 0,
  failedModels: [],
})

export const capped = (limits: Limits): boolean => CAPS.some((cap) => limits[cap] !== undefined)

export const reached = (totals: Partial<Totals>, limits: Limits): Cap | undefined =>
  CAPS.find((cap) => (totals[cap] ?? 0) + EPSILON >= (limits[cap] ?? Infinity))

/** The limit of which a tenth is left, or two steps' worth: one to save the work, and one to answer. */
export function near(used: SubagentRows.Used, treeCost: number, limits: Limits): Cap | undefined {
  const totals: Totals = { ...used, tree_cost: treeCost }
  const step: Totals = {
    steps: 1,
    cost: used.stepCost,
    tree_cost: used.stepCost,
    duration: used.steps > 0 ? used.duration / used.steps : 0,
  }
  return CAPS.find((cap) => {
    const limit = limits[cap]
    return limit !== undefined && limit - totals[cap] <= Math.max(limit / 10, 2 * step[cap]) + EPSILON
  })
}

/** Its time counts unless it is in the queue, in an ask or paused, or waits only for children that are. */
export function clocked(tree: RunTree.Interface, info: RunState.Info): boolean {
  if (info.asks.length > 0 || RunState.paused(info.run) || tree.queued?.(info.id)) return false
  const awaited = RunQueue.waitsOnChildren(tree, info) ? executingBelow(tree, info) : []
  return awaited.length === 0 || awaited.some((each) => clocked(tree, each))
}

/** On each branch below a session, the first descendant that has a run. */
const executingBelow = (tree: RunTree.Interface, info: RunState.Info): RunState.Info[] =>
  tree.children(info.id).flatMap((child) => (RunState.executes(child) ? [child] : executingBelow(tree, child)))

const dollars = (amount: number) => `$${Number(amount.toPrecision(6))}`

/** What a child is told shortly before a limit. */
export function warning(cap: Cap, used: SubagentRows.Used, limits: Limits): string {
  const limit = limits[cap] ?? 0
  const left = limit - used.steps
  const time = SubagentText.duration(limit - used.duration)
  const news = {
    steps: left === 1 ? "This is your last step" : `You have ${left} steps left, this one included`,
    duration: `You have about ${time} left`,
    cost: `You have spent ${dollars(used.cost)} of the ${dollars(limit)} that this task may cost`,
    tree_cost: `The subagents of this session have nearly spent the ${dollars(limit)} that they may cost together`,
  }[cap]
  return `${news} (limits.${cap}). At that limit you are stopped. Start nothing new, and finish with what you have: save any unwritten work, then answer with your results and what remains to be done.`
}

/** Why no subagent may start now, if that is so. */
export function refusal(settings: SubagentSettings.Info, treeCost: number): string | undefined {
  const wrong = settings.problems.filter((problem) => problem.refuses).map((problem) => problem.message)
  if (wrong.length > 0) return `${wrong.join(" ")} Do not retry; tell the user.`
  const limit = settings.limits.tree_cost
  if (limit === undefined || !reached({ tree_cost: treeCost }, { tree_cost: limit })) return undefined
  return `The subagents of this session have cost ${dollars(treeCost)}, and ${SubagentSettings.keyOf(settings, "limits.tree_cost")} is ${dollars(limit)}. No subagent starts until the user raises it. Do not retry: do the work yourself, or tell the user.`
}
