import fc from "fast-check"
import { expect, test } from "vitest"
import { axisOf, callLanes, placed, runLanes } from "#page/browser/lanes"
import { sheet, SHEET, sheetCount } from "#page/browser/sheets"

// Browsers have this, and Node has it from version 21.
Map.groupBy ??= (items, keyOf) => {
  const groups = new Map()
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item])
  return groups
}

const iso = (ms) => new Date(ms).toISOString()
const entry = (kind, name, from, durationMs, status = "succeeded") => ({
  id: `${name}@${from}`,
  kind,
  name,
  sessionID: kind === "subagent_run" ? "a" : undefined,
  status,
  startedAt: iso(from),
  durationMs,
})
const run = (...rest) => entry("subagent_run", "general", ...rest)
const child = (fields) => ({ sessionID: "a", state: "idle", ...fields })
const drawn = (lanes) =>
  lanes.map((lane) => placed(lane, axisOf(lanes)).map(({ left, width, tone }) => [left, width, tone]))

test("the sheets of a draft are all of it, each of bounded length and of whole characters", () => {
  const stretch = fc
    .tuple(fc.constantFrom("a", "\n", "😀", "word\n"), fc.nat(SHEET))
    .map(([text, times]) => text.repeat(times))
  const property = fc.property(fc.array(stretch, { maxLength: 6 }), (stretches) => {
    const text = stretches.join("")
    const sheets = Array.from({ length: sheetCount(text) }, (_, index) => sheet(text, index))
    return sheets.join("") === text && sheets.every((each) => each.length <= 2 * SHEET && each.isWellFormed())
  })
  fc.assert(property, { seed: 1 })
})

test("a night between two runs takes no room", () => {
  const lanes = runLanes([child()], [run(0, 1000), run(50_000_000, 3000, "failed")], 0)
  expect(drawn(lanes)).toEqual([
    [
      [0, 25, "info"],
      [25, 75, "error"],
    ],
  ])
})

test("only the span that is open grows with the clock, and an ask hides the loop around it", () => {
  const spans = [
    { kind: "loop", startedAt: iso(0), durationMs: 3000, times: 5 },
    { kind: "person", startedAt: iso(1000), durationMs: 1000 },
    { kind: "silence", startedAt: iso(4000), durationMs: 1000, open: true },
  ]
  const [lane] = runLanes([child()], [{ ...run(0, 5000, "running"), spans }], 5000)
  expect(lane.bars.map(({ use, from, to }) => [use, from, to])).toEqual([
    ["loop", 0, 1000],
    ["person", 1000, 2000],
    ["loop", 2000, 3000],
    ["work", 3000, 4000],
    ["silence", 4000, 10_000],
  ])
  expect(lane.ms).toBe(3000)
})

test("the model has the time that no call has, and calls that overlap count once", () => {
  const entries = [run(0, 10_000), entry("tool_call", "shell", 1000, 4000), entry("tool_call", "shell", 2000, 5000)]
  const times = (whole) => callLanes(child(), entries, 0, whole).map((lane) => [lane.name, lane.ms])
  expect(times(true)).toEqual([
    ["The model", 4000],
    ["2× shell", 6000],
  ])
  expect(times(false)[0]).toEqual(["The model", 3000])
})

test("thousands of calls are a hundred bars, among which one failure still shows", () => {
  const calls = Array.from({ length: 5000 }, (_, index) =>
    entry("tool_call", "read", index * 10, 5, index === 2525 ? "failed" : "succeeded"),
  )
  const [bars] = drawn(callLanes(child(), calls, 0, true))
  expect(bars).toHaveLength(101)
  expect(bars.at(-1)).toEqual([50.5, expect.closeTo(0.02), "error"])
})
