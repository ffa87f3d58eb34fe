export * as RunEnding from "./ending.js"

import { isContextOverflow } from "@opencode/ai"
import type { Subagent } from "#api/subagent"

/** An error as opencode reports it. */
export interface Failure {
  readonly type: string
  readonly message: string
  readonly status?: number
  readonly response?: { readonly body: string }
}

// Providers report a prompt that is too long as any other bad request, so only their words tell it apart. opencode knows
// most of those. These are others, such as llama.cpp's when its context fills up during an answer.
const OVERFLOW =
  /context[ _](length|window|size|limit)|(prompt|input|request) (is )?too (long|large)|too many input tokens|input tokens exceed/i

/** A gateway may have the provider's words only in the body of its response. */
const overflows = ({ status, message, response }: Failure) =>
  status === 413 || OVERFLOW.test(message) || isContextOverflow(`${message}\n${response?.body ?? ""}`)

const CAUSES: ReadonlyArray<readonly [string, (error: Failure) => boolean]> = [
  ["quota", (error) => error.status === 402 || /^provider\.(quota|.*(free|budget|go|chatgpt)-limit)$/.test(error.type)],
  ["auth", (error) => error.type === "provider.auth"],
  ["rate_limit", (error) => error.type === "provider.rate-limit"],
  ["overflow", overflows],
  ["provider", (error) => /^provider\.(internal|transport|timeout|invalid-output|unknown)$/.test(error.type)],
]

export const causeOf = (error: Failure): string => CAUSES.find(([, test]) => test(error))?.[0] ?? "other"

export const failed = (error: Failure): Subagent.Ending => ({ reason: "failed", cause: causeOf(error) })

/** A run that opencode would have called a success. */
export const fault = (message: string): Failure => ({ type: "unknown", message })

/** A person rejected an ask without a message, which ends the run. */
export const REJECTED: Subagent.Ending = { reason: "cancelled", by: "user", cause: "rejected" }

/** A person or a plugin deletes the session. Its parent is told, even if it was not running. */
export const REMOVED: Subagent.Ending = { reason: "cancelled", cause: "removed" }

/** Its server was asked to stop. */
export const SHUTDOWN: Subagent.Ending = { reason: "cancelled", cause: "shutdown" }

/** The agent's own `steps` ran out, and opencode made it answer. */
export const OUT_OF_STEPS: Subagent.Ending = { reason: "completed", cause: "agent_steps" }

const OUTCOMES = {
  completed: "succeeded",
  failed: "failed",
  cancelled: "interrupted",
  replaced: "interrupted",
  limit: "interrupted",
  crash: undefined,
} as const

/** A run that a crash cut off has no outcome: it stays claimed. */
export const outcome = (ending: Subagent.Ending): Subagent.Outcome | undefined => OUTCOMES[ending.reason]

/** What opencode's own outcome says of a run that we have no record of. */
export function ofOutcome(outcome: Subagent.Outcome, error?: Failure): Subagent.Ending {
  if (outcome === "succeeded") return { reason: "completed" }
  if (outcome === "interrupted") return { reason: "cancelled" }
  return error ? failed(error) : { reason: "failed", cause: "other" }
}
