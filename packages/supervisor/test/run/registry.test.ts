import { Clock, Effect, Fiber, Layer } from "effect"
import { TestClock } from "effect/testing"
import { expect, test } from "vitest"
import { SubagentOrder } from "#core/control/order"
import { RunClock } from "#core/run/clock"
import { RunRegistry } from "#core/run/registry"
import { RunTree } from "#core/run/tree"
import { SubagentFamily } from "#core/store/family"

// The ID of a session is its path from the root.
const family = Layer.succeed(SubagentFamily.Service, {
  get: (id) => Effect.succeed({ id, parentID: id.slice(0, -1) || undefined }),
  isDeleted: () => false,
})

const withRegistry = (body) =>
  Effect.gen(function* () {
    const registry = yield* RunRegistry.Service
    yield* Effect.gen(() => body(registry))
  }).pipe(Effect.provide(RunRegistry.layer), Effect.provide([family, TestClock.layer()]), Effect.runPromise)

test("a silent grandchild stalls at its time-out, and its ancestors are live only for as long as it is", () =>
  withRegistry(function* (registry) {
    const state = (id) => RunTree.state(registry, registry.get(id))
    yield* registry.open("abc", { type: "started", at: 1 })
    registry.feed("abc", { type: "noted", run: { stallAfter: 5000 } })
    registry.feed("abc", { type: "request", model: "lab/m" })
    yield* TestClock.adjust(4750)
    expect(["abc", "ab"].map(state)).toEqual(["running", "waiting"])
    yield* TestClock.adjust(500)
    expect(state("abc")).toBe("stalled")
    expect(RunTree.summary(registry, "a")).toMatchObject({ state: "working", active: 1 })

    registry.feed("abc", { type: "ended", at: 2, end: { how: "succeeded" } })
    registry.feed("abc", { type: "idle" })
    expect(RunTree.summary(registry, "a")).toMatchObject({ state: "working", active: 0 })
    registry.feed("abc", { type: "delivered", taskID: 1 })
    expect(["a", "ab", "abc"].map(registry.get)).toEqual([undefined, undefined, undefined])
  }))

test("a listener that throws at each tick does not keep a child from stalling", () =>
  withRegistry(function* (registry) {
    registry.eachTick(() => JSON.parse("{"))
    yield* registry.open("ab", { type: "started", at: 1 })
    registry.feed("ab", { type: "noted", run: { stallAfter: 500 } })
    registry.feed("ab", { type: "request", model: "lab/m" })
    yield* TestClock.adjust(750)
    expect(RunTree.state(registry, registry.get("ab"))).toBe("stalled")
  }))

test("the awake clock leaves out the time for which nobody wound it", () =>
  Effect.gen(function* () {
    const clock = yield* RunClock.make
    yield* TestClock.adjust(RunClock.TICK)
    clock.wind()
    yield* TestClock.adjust("1 hour")
    expect(clock.now()).toEqual({ wall: yield* Clock.currentTimeMillis, awake: 3 * RunClock.TICK })
  }).pipe(Effect.provide(TestClock.layer()), Effect.runPromise))

test.each([
  [[0], "over"],
  [[2, 1, 0], "overtaken"],
])("a prompt that waits for a stop, while their number goes to %j, finds it %s", (counts, verdict) =>
  withRegistry(function* (registry) {
    const halting = (count) => registry.feed("ab", { type: "changed", session: { halting: count } })
    yield* registry.open("ab", { type: "started", at: 1 })
    halting(1)
    const waiting = yield* Effect.forkChild(SubagentOrder.afterStop(registry, "ab"), { startImmediately: true })
    counts.forEach(halting)
    expect(yield* Fiber.join(waiting)).toBe(verdict)
  }),
)
