import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { expect, test } from "vitest"
import { SubagentGather } from "#core/delivery/gather"
import { RunProgress } from "#core/run/progress"
import { RunState } from "#core/run/state"

const calling = (call) => ({ ...RunProgress.start(1), calls: [{ id: "call", ranAt: 1, ...call }] })

test.each([
  ["waits", "is idle", undefined],
  ["waits", "is in subagent_wait", calling({ name: "subagent_wait" })],
  ["waits", "is blocked on a child", calling({ name: "subagent", awaits: "sibling" })],
  ["goes at once", "is launching more children", calling({ name: "subagent" })],
])("while a sibling's result is moments away, a success %s if the parent %s", (expected, _, run) =>
  Effect.gen(function* () {
    const parent = { ...RunState.make("root"), run }
    const sibling = {
      ...RunState.make("sibling", "root"),
      tasks: [{ route: { type: "notice" }, phase: { type: "ended", result: {} } }],
    }
    const registry = { get: () => parent, children: () => [sibling] }
    const waiting = yield* Effect.forkChild(SubagentGather.wait(registry, "root", [{ about: { childID: "child" } }], 0))
    yield* TestClock.adjust("1 second")
    expect(waiting.pollUnsafe() ? "goes at once" : "waits").toBe(expected)
  }).pipe(Effect.provide(TestClock.layer()), Effect.runPromise),
)
