import type { Step } from "#lab/step"
import { startFile } from "#lab/writing"
import { FREE, type Scene } from "./scene"

/** A child that takes one step after another, each half a minute long, for ever. */
const forever =
  (take: (step: Step, turn: number) => unknown): Scene["script"] =>
  async (first, { child, pass }) => {
    for (let turn = 0, step = first; ; turn++, step = await child.step()) {
      await pass(0.5)
      take(step, turn)
    }
  }

/** Children that will never finish unaided, or not at a price that anybody meant to pay. */
export const sick: Scene[] = [
  { name: "Gets no answer to one request", alert: "stalled", script: (_, { child }) => child.step() },
  {
    name: "Hangs in a write",
    alert: "stalled",
    script: (step, { child }) => (startFile(step, "report.md").lines(["# Report"]), child.step()),
  },
  {
    name: "Repeats a failing call",
    alert: "looping",
    script: forever((step) => step.call("read", { path: "missing.md" }).end(FREE)),
  },
  {
    name: "Alternates between two calls",
    alert: "looping",
    script: forever((step, turn) => step.call("shell", { command: turn % 2 ? "echo one" : "echo two" }).end(FREE)),
  },
  {
    name: "Spends a dollar a step",
    alert: "spending",
    script: forever((step, turn) =>
      step.call("shell", { command: `echo ${turn}` }).end({ tokens: { input: 100, output: 100 } }),
    ),
  },
  {
    name: "Reasons without end",
    alert: "slow",
    async script(step, { pass }) {
      while (step.open) await pass(0.5).then(() => step.reasoning("But wait, there is more to consider. "))
    },
  },
  {
    // Without a time-out of its own, opencode would end it after two minutes.
    name: "Runs a command that never ends",
    alert: "slow",
    script: async (step) =>
      void step.call("shell", { command: "echo Listening; tail -f /dev/null", timeout: 3_600_000 }).end(FREE),
  },
  {
    name: "Is rate-limited for good",
    alert: "retrying",
    async script(first, { child, minute }) {
      for (let step = first; ; step = await child.step()) step.fail(429, { retryAfterMs: 2 * minute })
    },
  },
]
