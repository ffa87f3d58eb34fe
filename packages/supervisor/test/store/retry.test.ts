import { Cause, Effect, Exit, Fiber } from "effect"
import { TestClock } from "effect/testing"
import { expect, test } from "vitest"
import { SubagentRetry } from "#core/store/retry"

const locked = Object.assign(new Error("database is locked"), { name: "SQLiteError" })

/** How work ends that dies of `defect` three times, and how often it was tried. */
const play = (defect) =>
  Effect.gen(function* () {
    let tries = 0
    const work = Effect.suspend(() => (++tries > 3 ? Effect.succeed("done") : Effect.die(defect)))
    const fiber = yield* Effect.forkChild(SubagentRetry.persist(work))
    yield* TestClock.adjust("1 minute")
    return [yield* Fiber.await(fiber), tries]
  }).pipe(Effect.provide(TestClock.layer()), Effect.runPromise)

test.each([
  ["as it is", locked],
  ["inside the error of a query", new Error("Failed query", { cause: Cause.fail(new Error("", { cause: locked })) })],
])("work is repeated after a fault of the store that comes %s", async (_, defect) => {
  expect(await play(defect)).toEqual([Exit.succeed("done"), 4])
})

test("a bug is not tried again", async () => {
  const [exit, tries] = await play(new TypeError("undefined is not a function"))
  expect([Exit.hasDies(exit), tries]).toEqual([true, 1])
})
