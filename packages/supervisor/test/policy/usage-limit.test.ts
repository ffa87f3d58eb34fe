import { expect, test } from "vitest"
import { SubagentUsageLimit } from "#core/policy/usage-limit"

const now = Date.parse("2026-01-01T00:00:00Z")
const MINUTE = 60_000
const body = (fields) => ({ response: { body: JSON.stringify({ error: fields }) } })

test.each([
  [{ retryAfterMs: 60 * MINUTE }, 60],
  [body({ type: "usage_limit_reached", resets_in_seconds: 120 }), 2],
  [{ ...body({ resets_at: now / 1000 + 600 }), retryAfterMs: 1000 }, 10],
  [body({ resetsAt: "2026-01-01T05:00:00.000Z" }), 300],
  [{ message: "Your limit resets at 2026-01-01T03:00:00+02:00." }, 60],
  [{ message: "Please try again in 1h30m0s." }, 90],
  [{ message: "Try again in 2 hours 5 minutes." }, 125],
  [{ message: "Try again later." }, undefined],
  [body({ resets_at: now / 1000 - 600 }), undefined],
  [{ type: "provider.internal", retryAfterMs: 60 * MINUTE }, undefined],
])("%j ends in %s minutes", (error, minutes) => {
  const reset = SubagentUsageLimit.resetOf({ type: "provider.rate-limit", message: "", ...error }, now)
  expect(reset).toBe(minutes && now + minutes * MINUTE)
})
