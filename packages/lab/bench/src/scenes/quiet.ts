import type { Step } from "#lab/step"
import type { Scene } from "./scene"

/** Sends the start of a step, and then nothing for a little over two stall time-outs. */
const after =
  (begin: (step: Step) => unknown): Scene["script"] =>
  async (step, { pass }) => {
    begin(step)
    await pass(10.5)
    return step
  }

/** Healthy children whose work their provider does not show. People see them as stalled. */
export const quiet: Scene[] = [
  { name: "Reads its prompt on a slow local model", script: after((step) => step.ping()) },
  { name: "Thinks behind keep-alives", protocol: "anthropic", script: after((step) => step.text("Let me think. ")) },
  { name: "Thinks between two summaries", protocol: "responses", script: after((step) => step.reasoning("First, ")) },
  { name: "Writes a long file on Gemini", protocol: "gemini", script: after((step) => step.text("Writing it now. ")) },
]
