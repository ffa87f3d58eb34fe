import { setTimeout } from "node:timers/promises"
import type { Session } from "#lab/session"
import { isRunEnd, type Event } from "#lab/wire"
import { withRoot, WRITER } from "./rig"

/** The stream is cut as soon as this many lines can be read. */
export const ENOUGH = 40

const TASK =
  "This is a test of how long writes stream. Create the file numbers.txt with one tool call, at once and without " +
  "planning. It has 2000 lines. Each line is the word LINE, a space, its number padded to four digits, a colon, " +
  "and a short sentence about that number. Write every line out in full."

const FOLLOW_UP = "The test is over. Do not write the file. Answer with the one word: done"

export interface Options {
  binary: string
  model: string
  seconds: number
  config?: string
  progress: (message: string) => void
}

export interface Finding {
  /** Where the write was when it was cut: not begun, half-written, or already whole. */
  call: "none" | "open" | "whole"
  /** The lines that had reached opencode, by its own event. */
  arrived: number
  /** How many of those the parent could read after the cut. */
  rescued: number
  /** Why a fork of the cut child did not run, if it did not. */
  forkError?: string
}

/** Starts a child on the user's model, cuts its write, and sees what is left. Throws if the model cannot be used. */
export const check = (options: Options) => withRoot(options, (root) => play(root, options))

async function play(root: Session, { model, seconds, progress }: Options): Promise<Finding> {
  const input = { agent: WRITER, description: "Provider check", prompt: TASK, model, background: true }
  const child = await root.launch("subagent", input).catch((error: Error) => {
    const cause = root.events("session.tool.failed")[0]?.data.error.message ?? error.message
    throw new Error(
      `${model} cannot be used: ${inert(cause)}\nThe command \`models\` of opencode lists your models, and ` +
        "`auth login` adds a provider. For one that a project sets up, give --config with its opencode.json.",
    )
  })
  const read = async () => {
    const result = await root.call("session_messages", { sessionID: child.id, full: true })
    if (result.error) throw new Error(`The subagent could not be read: ${inert(result.text)}`)
    return linesIn(result.text)
  }
  const has = (type: string) => child.events(type).length > 0
  const over = () => child.events().some((event) => isRunEnd(event) || failureOf(event)) || has("session.tool.called")

  progress("Waiting for the model to start its write...")
  await within(seconds, () => over() || has("session.tool.input.started"))
  if (has("session.tool.input.started")) {
    progress("Waiting for its content...")
    await within(seconds, async () => over() || (await read()).size >= ENOUGH)
  }
  const failure = child.events().map(failureOf).find(Boolean)
  if (failure) throw new Error(`${model} failed: ${failure}\nFix that, then run the check again.`)
  if (child.events().some(isRunEnd) && !has("session.tool.called"))
    throw new Error(`${model} answered without writing the file. Run the check again, or try another model.`)

  progress("Cutting the stream...")
  await root.call("subagent_cancel", { sessionID: child.id })
  await child.idle()
  const call = has("session.tool.called") ? "whole" : has("session.tool.input.started") ? "open" : "none"
  const inputs = child.events("session.tool.input.ended").map((event) => event.data.text)
  const arrived = [...linesIn(inputs.join("\n"))]
  const readable = await read()

  progress("Continuing in a fork...")
  const forkError = await continues(root, child, seconds)
  return { call, arrived: arrived.length, rescued: arrived.filter((line) => readable.has(line)).length, forkError }
}

/** Any output shows that the provider took the history of the cut step. */
async function continues(root: Session, child: Session, seconds: number) {
  const fork = await root.launch("subagent_fork", { sessionID: child.id, prompt: FOLLOW_UP, background: true })
  const answers = (event: Event) => /^session\.((text|reasoning|tool\.input)\.started|step\.ended)$/.test(event.type)
  const first = () => fork.events().find((event) => answers(event) || failureOf(event))
  await within(Math.max(seconds, 30), first)
  const event = first()
  return event ? failureOf(event) : "the model did not answer in time"
}

/** A retry counts, so that the check does not go on spending on a provider in trouble. */
const failureOf = ({ type, data }: Event) =>
  /^session\.(retry\.scheduled|execution\.failed)$/.test(type) ? inert(data.error.message) : undefined

const linesIn = (text: string) => new Set(text.match(/LINE \d{4}:/g))

/** A provider's error goes to a terminal. */
const inert = (text: string) => text.replace(/[\p{Cc}\p{Cf}]+/gu, " ")

async function within(seconds: number, done: () => unknown) {
  const deadline = performance.now() + seconds * 1000
  while (!(await done()) && performance.now() < deadline) await setTimeout(250)
}
