export * as SubagentUsageLimit from "./usage-limit.js"

import type { SessionHooks } from "@opencode/plugin/effect/session"
import type { Session } from "@opencode/schema/session"
import { Effect } from "effect"
import { RunEnding } from "../run/ending.js"
import { RunRegistry } from "../run/registry.js"
import { RunTree } from "../run/tree.js"
import { SubagentLedger } from "../store/ledger.js"
import type { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"
import { SubagentSetting } from "./setting.js"

const MINUTE = 60_000
const LONGEST = 6 * 60 * MINUTE
const LONGEST_UNATTENDED = 10 * MINUTE
/** A shorter wait is only the pause before opencode's own retry. */
const SHORTEST = 3 * MINUTE
/** A timer stands still while the machine sleeps, so the wall clock is read this often. */
const LOOK_EVERY = 5_000

type Failure = RunEnding.Failure & { readonly retryAfterMs?: number }

/** When a usage limit ends, in epoch milliseconds, if the provider's error says so. */
export function resetOf(error: Failure, now: number): number | undefined {
  if (!["quota", "rate_limit"].includes(RunEnding.causeOf(error))) return undefined
  const words = `${error.message}\n${error.response?.body ?? ""}`
  const seconds = /"resets_in_seconds"\s*:\s*(\d+)/.exec(words)?.[1]
  const epoch = /(?:"resets_?at"\s*:\s*|limit reached\|)(\d{10})\b/i.exec(words)?.[1]
  const date = /resets?[ _]?(?:at|on)\W+(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))/i.exec(words)?.[1]
  const span = /(?:try again|retry|resets?) (?:in|after) ~?((?:\d+(?:\.\d+)? ?[a-z]+,? ?)+)/i.exec(words)?.[1]
  const parts = span?.match(/[\d.]+ ?[a-z]+/gi) ?? []
  const spoken = parts.reduce((sum, part) => sum + (SubagentSetting.value(SubagentSetting.Millis, [part]) || 0), 0)
  return [
    now + Number(seconds) * 1000,
    Number(epoch) * 1000,
    Date.parse(date ?? ""),
    now + (error.retryAfterMs ?? 0),
    now + spoken,
  ].find((time) => time > now)
}

export const make = Effect.gen(function* () {
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service

  return {
    /** Has opencode try again at once, if the error names a reset. That request then waits in `wait`. */
    note: Effect.fnUntraced(function* (event: SessionHooks["retry"]) {
      const now = registry.now().wall
      const until = resetOf(event.error, now)
      if (!until) return
      if (event.decision.retry && until - now <= SHORTEST)
        return void (event.decision = { retry: true, delay: Math.max(event.decision.delay, until - now) })
      const { type, message, status } = event.error
      const error = { type, message: SubagentText.excerpt(message, 1000), ...(status && { status }) }
      yield* ledger.save(event.sessionID, { usageLimit: { until, error } })
      if (until - now <= LONGEST) registry.note(event.sessionID, { resumesAt: until })
      event.decision = { retry: true, delay: 0 }
    }),

    /** Holds a request back until the limit ends. If that is too far off, it fails the run. */
    wait: Effect.fnUntraced(function* (sessionID: Session.ID, { until, error }: SubagentRows.UsageLimit) {
      const left = () => until - registry.now().wall
      const unattended = () => registry.get(RunTree.rootOf(registry, sessionID))?.unattended === true
      const tooLong = () => left() > (unattended() ? LONGEST_UNATTENDED : LONGEST)
      if (left() > 0 && !tooLong()) {
        const attempt = registry.get(sessionID)?.run?.retry?.attempt ?? 1
        registry.note(sessionID, { resumesAt: until })
        registry.feed(sessionID, { type: "retry", attempt, error, inMs: left() })
      }
      while (left() > 0 && !tooLong())
        yield* Effect.timeoutOption(registry.until(tooLong), Math.min(left(), LOOK_EVERY))
      yield* ledger.save(sessionID, { usageLimit: null })
      if (left() <= 0)
        return void registry.feed(sessionID, { type: "rescued", done: "paused until a usage limit ended" })
      const message = `Its provider's usage limit lasts until ${new Date(until).toISOString()}: ${error.message}`
      registry.note(sessionID, { fault: { ...error, message }, resumesAt: until })
      return yield* Effect.die(new Error(message))
    }),
  }
})
