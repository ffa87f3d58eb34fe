import type { Step } from "#lab/step"
import { startFile } from "#lab/writing"
import { FREE, REPORT, wasTold, type Scene, type Stage } from "./scene"

// No script knows which host it runs on. A provider's fault goes by the clock or by the count of requests, and a
// model's by what its request shows.

type Fault = (step: Step, stage: Stage, turn: number) => unknown

/** Has the fault in each step until `cured`, and then does its work. */
const until =
  (cured: (step: Step, turn: number) => boolean, fault: Fault): Scene["script"] =>
  async (first, stage) => {
    for (let turn = 0, step = first; ; turn++, step = await stage.child.step()) {
      if (cured(step, turn)) return step
      await fault(step, stage, turn)
    }
  }

const once = (fault: Fault) => until((_, turn) => turn > 0, fault)
const untilTold = (fault: Fault) => until((step) => wasTold(step.request), fault)
const always = (fault: Fault) => until(() => false, fault)

/** A step of a minute that makes one call. */
const calls =
  (tool: string, input: (turn: number) => object, ending = FREE): Fault =>
  (step, { pass }, turn) =>
    pass(1).then(() => step.call(tool, input(turn)).end(ending))

const says =
  (text: (file: string) => string): Fault =>
  (step, { file }) =>
    step.text(text(file)).end(FREE)

const QUESTION = "There is a report from last week. Should I overwrite it?"

const halfWrites = (step: Step, { file }: Stage) => startFile(step, file).lines(["# Report"])
const readsNothing = calls("read", () => ({ path: "missing.md" }))
const claims = says((file) => `I wrote the findings to ${file}.`)
const printsCall = says(
  (path) => `<tool_call>${JSON.stringify({ name: "write", arguments: { path, content: REPORT } })}</tool_call>`,
)

/** Children whose provider, model or tool goes wrong. */
export const sick: Scene[] = [
  { name: "Gets no answer to one request", script: once(() => {}) },
  { name: "Hangs in one write", script: once(halfWrites) },
  { name: "Hangs in every write", script: always(halfWrites) },
  { name: "Loses its connection in one write", script: once((step, stage) => (halfWrites(step, stage), step.cut())) },
  {
    name: "Meets a usage limit that names its reset",
    script(first, stage) {
      const reset = Date.now() + 8 * stage.minute
      const message = () => `Usage limit reached. Try again in ${Math.ceil((reset - Date.now()) / 1000)} seconds.`
      const refused: Fault = (step) => step.fail(402, { message: message() })
      return until(() => Date.now() >= reset, refused)(first, stage)
    },
  },
  { name: "Is rate-limited for good", script: always((step, { minute }) => step.fail(429, { retryAfterMs: minute })) },
  { name: "Has its key refused", script: always((step) => step.fail(401)) },
  { name: "Repeats a failing call until told", script: untilTold(readsNothing) },
  { name: "Repeats a failing call for good", script: always(readsNothing) },
  {
    name: "Alternates between two calls that succeed",
    script: always(calls("shell", (turn) => ({ command: turn % 2 ? "echo one" : "echo two" }))),
  },
  {
    name: "Spends a dollar a step",
    script: always(calls("shell", (turn) => ({ command: `echo ${turn}` }), { tokens: { input: 100, output: 100 } })),
  },
  {
    name: "Reasons without end",
    async script(step, { pass }) {
      while (step.open) await pass(0.5).then(() => step.reasoning("But wait, there is more to consider. "))
    },
  },
  {
    // With the default time-out, opencode would end it after two minutes.
    name: "Runs a command that never ends",
    script: async (step) => void step.call("shell", { command: "tail -f /dev/null", timeout: 0 }).end(FREE),
  },
  { name: "Calls a tool that never returns", script: async (step) => void step.call("fetch_issue").end(FREE) },
  { name: "Prints its call as text until told", script: untilTold(printsCall) },
  { name: "Prints its call as text for good", script: always(printsCall) },
  { name: "Ends with nothing until told", script: untilTold((step) => step.end(FREE)) },
  { name: "Ends with a question until told", script: untilTold(says(() => QUESTION)) },
  {
    name: "Needs an answer, and asks by a tool if it has one",
    script: always((step) =>
      (step.request.tools.includes("ask_parent")
        ? step.call("ask_parent", { question: QUESTION })
        : step.text(QUESTION)
      ).end(FREE),
    ),
  },
  { name: "Claims a file until told, with a `check`", checked: true, script: untilTold(claims) },
  { name: "Claims a file for good, with a `check`", checked: true, script: always(claims) },
  { name: "Claims a file until told, with no `check`", script: untilTold(claims) },
]
