import { expect, test } from "vitest"
import { RunProgress } from "#core/run/progress"
import { RunSpans } from "#core/run/spans"
import { RunState } from "#core/run/state"

const state = (run = {}, asks = []) => ({
  ...RunState.make("ses_child", "ses_root"),
  run: { ...RunProgress.start(1), ...run },
  asks,
})
const call = (id, name, command?) => ({ id, name, ranAt: 0, sent: { command } })

/** Each moment is a time, the session as it is from then on, and whether it is in the queue. */
function play(moments, end) {
  const track = moments.reduce(
    (track, [wall, info, queued = false], index) =>
      RunSpans.follow(track, moments[index - 1]?.[1] ?? info, info, queued, { wall, awake: wall }),
    RunSpans.start,
  )
  return RunSpans.ended(track, end)
}

test("an ask holds up its own call, and not one that runs beside it", () => {
  const [asking, working] = [call("a", "shell", "deploy"), call("b", "shell", "build")]
  const { slowest } = play(
    [
      [1000, state({ calls: [asking, working] }, [{ requestID: "per_1", callID: "a" }])],
      [4000, state({ calls: [asking] }, [{ requestID: "per_1", callID: "a" }])],
      [9000, state({ calls: [asking] })],
    ],
    10_000,
  )
  expect(slowest).toEqual({ name: "shell", target: "build", workMs: 3000 })
})

test("waits for a slot, a subagent and the parent are no work, and no call of theirs is the slowest", () => {
  const timing = play(
    [
      [1000, state(), true],
      [2000, state({ calls: [call("a", "subagent")] })],
      [3000, state({ calls: [call("b", "ask_parent")], question: {} })],
      [4000, state()],
      [5000, state({ held: true })],
    ],
    6000,
  )
  expect(timing).toEqual({
    spans: [
      { kind: "slot", from: 1000, to: 2000 },
      { kind: "subagents", from: 2000, to: 3000 },
      { kind: "parent", from: 3000, to: 4000 },
      { kind: "subagents", from: 5000, to: 6000 },
    ],
  })
})

test("of a thousand asks, the longest are kept", () => {
  const moments = Array.from({ length: 1000 }, (_, index) => [
    [10_000 * (index + 1), state({}, [{ requestID: `per_${index}` }])],
    [10_000 * (index + 1) + (index === 3 ? 9000 : 10), state()],
  ])
  const { spans } = play(moments.flat(), 20_000_000)
  expect(spans).toHaveLength(RunSpans.KEPT)
  expect(spans).toContainEqual({ kind: "person", from: 40_000, to: 49_000 })
})
