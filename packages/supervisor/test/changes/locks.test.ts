import { Effect, Fiber } from "effect"
import { expect, test } from "vitest"
import { ChangesLocks } from "#core/changes/locks"

test("a key has one holder at a time, also when others leave its queue or join it later", async () => {
  const locked = Effect.runSync(ChangesLocks.make)
  const log = []
  const work = (name) =>
    Effect.gen(function* () {
      log.push(`+${name}`)
      for (let turn = 0; turn < 20; turn++) yield* Effect.yieldNow
      log.push(`-${name}`)
    })
  const [first, second, leaving] = [
    locked(["a", "b"], work(1)),
    locked(["b", "a", "a"], work(2)),
    locked(["b"], work(3)),
  ].map((each) => Effect.runFork(each))
  await Effect.runPromise(Fiber.interrupt(leaving))
  await Effect.runPromise(Fiber.join(first))
  await Effect.runPromise(Effect.all([locked(["b"], work(4)), Fiber.join(second)], { concurrency: 2 }))
  expect(log.join("")).toMatch(/^\+1-1(\+2-2\+4-4|\+4-4\+2-2)$/)
})
