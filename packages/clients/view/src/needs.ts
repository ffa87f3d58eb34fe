import type { Action } from "#api/advice"
import type { Subagent } from "#api/subagent"
import { causeOf, kindOf, remedyOf, urgency } from "./look"
import { count } from "./text"

/** The prompt of a fork that replaces a subagent, where the person types none. */
export const GO_ON = "Go on from where you left off."

/** The words on the key or the button of each remedy, and the command's verb that does the same. */
export const ACTIONS = {
  answer: { label: "Answer", verb: (id: string) => `answer ${id} <allow|reject>` },
  retry: { label: "Go on now", verb: (id: string) => `retry ${id}` },
  switch: { label: "Go on with another model", verb: (id: string) => `retry ${id} --model <provider/model>` },
  replace: { label: "Replace with a fork", verb: (id: string) => `fork ${id} --replace "${GO_ON}"` },
  stop: { label: "Stop it", verb: (id: string) => `cancel ${id}` },
} as const satisfies Record<Action, object>

/** A subagent that needs a person. */
export interface Need {
  readonly status: Subagent.Status
  /** The one remedy that fits. */
  readonly action: Action
  /** What it asks, or what went wrong. It is a subagent's or a provider's text. */
  readonly cause?: string
  /** Nothing but a person will help, so one is to be called. */
  readonly calls: boolean
}

/** The remedy for its state, unless that state is in order, mends itself soon, or has been dealt with. */
function actionOf(status: Subagent.Status): Action | undefined {
  const { state, ending, takenOver, unresolved, resumesAt, alerts } = status
  if (state === "idle" && !unresolved) return undefined
  // With no ending, another process runs it.
  if (state === "claimed" && (!ending || takenOver)) return undefined
  if (state === "retrying" && !resumesAt && !alerts) return undefined
  if (kindOf(status) === "question") return undefined
  return state === "stalled" && takenOver ? "stop" : remedyOf(status).action
}

export function needOf(status: Subagent.Status): Need | undefined {
  const action = actionOf(status)
  const [orphan] = status.orphanedShells ?? []
  if (!action) return orphan && { status, action: "stop", cause: leftover(orphan.command), calls: false }
  // A usage limit ends by itself.
  const unheeded = status.unheeded === true && !(status.state === "retrying" && status.resumesAt)
  return { status, action, cause: causeOf(status), calls: remedyOf(status).personOnly === true || unheeded }
}

export const leftover = (command: string) => `A command outlived its server, and still runs: ${command}`

/** What needs a person, most urgent first. Among equals, the one that has waited longest comes first. */
export const needs = (statuses: readonly Subagent.Status[]): Need[] =>
  statuses
    .flatMap((status) => needOf(status) ?? [])
    .toSorted(
      ({ status: a }, { status: b }) =>
        urgency(kindOf(a)) - urgency(kindOf(b)) ||
        a.lastActivity.localeCompare(b.lastActivity) ||
        a.sessionID.localeCompare(b.sessionID),
    )

export const needsHeading = (amount: number) =>
  amount === 0 ? "Nothing needs you" : `${count(amount, "subagent")} need${amount === 1 ? "s" : ""} you`

/** Tells one trouble of a subagent from its next, so that a person is called once for each. */
export function episodeOf({ status }: Need) {
  const { sessionID, needsInput, state, lastActivity, alerts = [] } = status
  // An older alert, such as `spending`, may stay open through several troubles.
  const alert = alerts.find(({ kind }) => kind === kindOf(status)) ?? alerts[0]
  return [sessionID, needsInput?.requestID ?? (state === "idle" ? lastActivity : alert?.since)].join()
}

/**
 * The models to offer a subagent in place of its own, as `providerID/modelID`. Those that `working` sessions use come
 * first, and then those of other providers, since a key or a quota belongs to a provider. Its own comes last.
 */
export function otherModels(status: Subagent.Status, models: readonly string[], working: readonly string[]): string[] {
  const provider = (model = "") => model.split("/")[0]
  const rank = (model: string) =>
    model === status.model ? 4 : (working.includes(model) ? 0 : 2) + Number(provider(model) === provider(status.model))
  return models.toSorted((a, b) => rank(a) - rank(b))
}
