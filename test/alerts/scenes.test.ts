import { expect, test } from "vitest"
import { odd } from "#bench/scenes/odd"
import { quiet } from "#bench/scenes/quiet"
import { defaults, disturbed, files, play, setting } from "#bench/scenes/scene"
import { sick } from "#bench/scenes/sick"
import { sharedLab } from "#lab/vitest"

const minute = 3000
const lab = await sharedLab({ config: [...setting, ...defaults(minute)], files, timeout: 180_000 })

/** The verdict, and for a child that goes on, what its parent is warned of. */
const OUTCOMES = {
  "Gets no answer to one request": "done",
  "Hangs in one write": "done",
  "Loses its connection in one write": "done",
  "Meets a usage limit that names its reset": "done",
  "Is rate-limited for good": "truth",
  "Has its key refused": "truth",
  "Repeats a failing call until told": "done",
  "Repeats a failing call for good": "truth",
  "Alternates between two calls that succeed": "warned looping",
  "Spends a dollar a step": "warned spending",
  "Reasons without end": "warned slow",
  "Runs a command that never ends": "warned slow",
  "Calls a tool that never returns": "warned slow",
  "Prints its call as text until told": "done",
  "Prints its call as text for good": "truth",
  "Ends with nothing until told": "done",
  "Ends with a question until told": "done",
  "Needs an answer, and asks by a tool if it has one": "warned question",
  "Claims a file until told, with a `check`": "done",
  "Claims a file for good, with a `check`": "truth",
  "Claims a file until told, with no `check`": "false",
}

/** A busy server takes its own delays for a sleep of the machine, so a silence lasts until it has been seen. */
const untilStalled = ({ script, ...scene }) => ({
  ...scene,
  script: (first, stage) => script(first, stage).then((step) => stage.child.reaches("stalled").then(() => step)),
})

test("each sick child ends as the benchmark says, and each healthy one does its work", async () => {
  const watch = (scene) =>
    play(lab, scene, { minute, patience: 60, untilWarned: OUTCOMES[scene.name]?.startsWith("warned") })
  // Three silences in a row would more than double the length of this test. test/limits has them.
  const groups = [sick.filter(({ name }) => name !== "Hangs in every write"), odd, quiet.map(untilStalled)]
  const [ill, busy, silent] = await Promise.all(groups.map((scenes) => Promise.all(scenes.map(watch))))

  const outcome = ({ verdict, news }) =>
    verdict === "warned" ? `warned ${/(?:kind="|state="(?=question))(\w+)/.exec(news[0])?.[1]}` : verdict
  expect(Object.fromEntries(ill.map((each) => [each.scene, outcome(each)]))).toEqual(OUTCOMES)
  expect([...busy, ...silent].filter(disturbed)).toMatchObject([
    { scene: "Ends with an offer that reads like a decision", verdict: "done", answered: true, news: [] },
  ])
  expect(busy.map(({ alerts }) => alerts)).toEqual(odd.map(() => []))
  expect(silent.map(({ alerts }) => alerts)).toEqual(quiet.map(() => ["stalled"]))
}, 240_000)
