import type { Step } from "#lab/step"
import { FREE, type Scene, type Stage } from "./scene"

/** Twelve steps of a minute each, which is longer than any threshold. */
const twelve =
  (call: (turn: number, stage: Stage) => [tool: string, input: object]) => async (first: Step, stage: Stage) => {
    let step = first
    for (let turn = 0; turn < 12; turn++) {
      await stage.pass(1)
      step.call(...call(turn, stage)).end(FREE)
      step = await stage.child.step()
    }
    return step
  }

const shell = (command: string): [string, object] => ["shell", { command }]

const paging = twelve((turn, { lab }) => {
  lab.sandbox.write("long.txt", "The same line.\n".repeat(200))
  return ["read", { path: "long.txt", offset: 1 + 10 * turn, limit: 10 }]
})

const atOnce: Scene["script"] = async (step) => step

/** Healthy children that look like sick ones. */
export const odd: Scene[] = [
  {
    name: "Polls a build, and sleeps between",
    script: twelve((turn) => shell(turn % 2 ? "sleep 0.1" : "echo Building")),
  },
  { name: "Polls with a sleep in the command", script: twelve(() => shell("sleep 0.1 && echo Building")) },
  { name: "Polls a server that is not up yet", script: twelve(() => shell("sleep 0.1; echo Refused; exit 7")) },
  {
    name: "Polls a log that grows",
    script: twelve((turn, { lab }) => {
      lab.sandbox.write("build.log", `Compiled ${turn} files\n`)
      return shell("cat build.log")
    }),
  },
  {
    name: "Edits and runs one failing test",
    script: twelve((turn, { file }) =>
      turn % 2 ? shell("echo 1 failed; exit 1") : ["write", { path: `${file}.js`, content: `export default ${turn}` }],
    ),
  },
  {
    name: "Edits by a command and runs one failing test",
    script: twelve((turn, { file }) => shell(turn % 2 ? "echo 1 failed; exit 1" : `echo ${turn} > ${file}.js`)),
  },
  { name: "Pages through one file", script: paging },
  { name: "Thinks in silence, then answers", script: (step, { pass }) => pass(3).then(() => step) },
  {
    name: "Is rate-limited once, then writes at length",
    async script(first, { child, pass, minute }) {
      first.fail(429, { retryAfterMs: minute })
      const step = await child.step()
      for (let part = 0; part < 5; part++) await pass(1).then(() => step.text(`Part ${part}. `))
      return step
    },
  },
  {
    name: "Waits for its own child",
    agent: "manager",
    async script(step, stage) {
      const { lab, child, agent } = stage
      step.call("subagent", { agent, description: "Read it", prompt: "Read long.txt." }).end(FREE)
      const first = await lab.model.take((request) => request.parentID === child.id, "the grandchild's first step")
      const last = await paging(first, { ...stage, child: lab.session(first.request.sessionID) })
      last.text("Read.").end(FREE)
      return child.step()
    },
  },
  { name: "Passes its check", checked: true, script: atOnce },
  {
    name: "Quotes a tool call in its report",
    answer: 'The parser drops this:\n```\n<tool_call>{"name":"write","arguments":{}}</tool_call>\n```',
    script: atOnce,
  },
  { name: "Ends with an offer", answer: "The report is written. Would you like me to fix these?", script: atOnce },
  {
    name: "Ends with an offer that reads like a decision",
    answer: "The report is written. Should I fix these?",
    script: atOnce,
  },
]
