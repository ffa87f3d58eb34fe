import { expect, test } from "vitest"
import { RunEnding } from "#core/run/ending"

test.each([
  [{ type: "provider.auth", message: "Bad key" }, "auth"],
  [{ type: "provider.invalid-request", message: "Pay up", status: 402 }, "quota"],
  [{ type: "provider.rate-limit", message: "Too many tokens a minute" }, "rate_limit"],
  [{ type: "provider.invalid-request", message: "prompt is too long: 210000 tokens > 200000 maximum" }, "overflow"],
  [{ type: "provider.internal", message: "Overloaded" }, "provider"],
  [{ type: "provider.content-filter", message: "Refused" }, "other"],
])("the failure %j has the cause %s", (error, cause) => expect(RunEnding.causeOf(error)).toBe(cause))
