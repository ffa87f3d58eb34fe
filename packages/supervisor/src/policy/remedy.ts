export * as SubagentRemedy from "./remedy.js"

import { RunEnding } from "../run/ending.js"
import type { RunState } from "../run/state.js"
import type { SubagentRows } from "../store/rows.js"
import type { SubagentSettings } from "./settings.js"

type Settings = Pick<SubagentSettings.Info, "rescue" | "alerts">

const CURABLE = ["quota", "rate_limit", "provider", "overflow"]

// This is about as long as opencode itself retries, unless the provider asks it to wait for longer.
const RETRIES_MS = 90_000

export const hasAttempt = (settings: Settings, used: SubagentRows.Used): boolean =>
  used.rescues < (settings.rescue?.attempts ?? 0)

/**
 * Whether a silence in the next request is still ours to mend. When opencode gives up on a silent request first, its
 * own retries are the attempts. `retry` is the one that the request belongs to.
 */
export function covers(settings: Settings, used: SubagentRows.Used, retry: RunState.Run["retry"]): boolean {
  // The first request that timed out was no attempt to mend anything.
  const failed = Math.max(0, (retry?.timeouts ?? 0) - 1)
  return hasAttempt(settings, { ...used, rescues: used.rescues + failed })
}

/**
 * The factor on the stall time-out, which doubles with each attempt. A silent model may only be thinking, and a restart
 * pays for that thinking twice.
 */
export const patience = (used: SubagentRows.Used): number => 2 ** used.rescues

/**
 * How long a failing model is retried when there is another to switch to. It is short enough for the switch to come
 * before the `retrying` alert.
 */
export const retriesFor = (settings: Settings): number =>
  Math.min(RETRIES_MS, (settings.alerts.retrying ?? Infinity) / 2)

/**
 * The models that may cure this failure, in order. One that has failed in this task is left out, in all its variants.
 */
export function candidates(settings: Settings, used: SubagentRows.Used, current: string, failure: RunEnding.Failure) {
  if (!hasAttempt(settings, used) || !CURABLE.includes(RunEnding.causeOf(failure))) return []
  const failed = [current, ...used.failedModels]
  return (settings.rescue?.models ?? []).filter((name) => !failed.includes(name.replace(/#.*/, "")))
}

/** Counts an attempt: a restart, or a switch away from the model that `failed`. */
export const attempted = (used: SubagentRows.Used, failed?: string): SubagentRows.Used => ({
  ...used,
  rescues: used.rescues + 1,
  failedModels: failed ? [...used.failedModels, failed] : used.failedModels,
})
