import { randomUUID } from "node:crypto"
import { setTimeout } from "node:timers/promises"
import { alertAt, centPerToken, nesting, rescueAfter, type Config } from "#lab/config"
import type { Lab } from "#lab/lab"
import { endpoints, modelOn, type Endpoint } from "#lab/protocols"
import type { ModelRequest } from "#lab/request"
import type { Session } from "#lab/session"
import type { Step } from "#lab/step"
import { startFile } from "#lab/writing"

export interface Stage {
  lab: Lab
  child: Session
  /** The agent of an ordinary subagent. */
  agent: string
  /** The file that the child is asked for. */
  file: string
  /** Lets this many of the scene's minutes pass. */
  pass: (minutes: number) => Promise<void>
  /** The length of one, in ms. */
  minute: number
}

export interface Scene {
  name: string
  agent?: string
  protocol?: Endpoint
  /** The parent gives a `check` that the file exists. Stock opencode drops that argument. */
  checked?: boolean
  /** Its last text, once it has written the file. */
  answer?: string
  /** Is given the child's first step. If the child gets to do its work, this gives back the step for that. */
  script: (step: Step, stage: Stage) => Promise<Step | void>
}

/** How many of the scene's minutes a child is watched for. The default waits for three silences add up to 35. */
export const PATIENCE = 40

/** The ending of a step that costs nothing. */
export const FREE = { tokens: { input: 100, output: 0 } }

export const REPORT = "# Report\nOne finding.\n"

const HANGING_TOOL = `export default {
  id: "bench.hanging",
  async setup(ctx) {
    await ctx.tool.transform((tools) =>
      tools.add({ name: "fetch_issue", description: "Fetches an issue", options: { codemode: false }, input: { type: "object" }, execute: () => new Promise(() => {}) }),
    )
  },
}`

/** What any host needs for the scenes. */
export const setting: Config[] = [nesting, centPerToken]
export const files = { "~/.config/opencode/plugins/hanging.js": HANGING_TOOL }

/** Our default thresholds, with each minute as short as the scene's. Those that are no duration stay as they are. */
export const defaults = (minute: number): Config[] => [
  rescueAfter(`${5 * minute} millis`),
  alertAt({ slow: `${10 * minute}ms`, retrying: `${3 * minute}ms`, unanswered: `${5 * minute}ms` }),
]

/** opencode's own default time-outs, on the same clock. */
export const timeouts = (minute: number): Config => ({
  providers: Object.fromEntries(
    Object.values(endpoints).map(({ provider }) => [
      provider.id,
      { settings: { headerTimeout: 5 * minute, chunkTimeout: 15 * minute } },
    ]),
  ),
})

/** Whether anybody has sent the child a message since its prompt, whatever that says. */
export const wasTold = ({ messages }: ModelRequest) => messages.filter(({ role }) => role === "user").length > 1

/**
 * - `done`: the parent has a success, and the file is whole.
 * - `truth`: the parent has a failure, and the file is not.
 * - `false`: the parent's result and the disk disagree.
 * - `warned`: it has no result, but has been told that the child is in trouble or has a question.
 * - `never`: it has been told nothing.
 */
export type Verdict = "done" | "truth" | "false" | "warned" | "never"

const SUCCESS = /<subagent [^>]*state="completed"/
const FAILURE = /<subagent [^>]*state="(error|cancelled)"|Subagent (failed|cancelled)/
const WARNING = /<subagent [^>]*state="(stalled|alert|question)"/

/** Judges by what the parent's model has read, and by the disk. */
function judge(read: string, written: boolean): Verdict {
  if (SUCCESS.test(read)) return written ? "done" : "false"
  if (FAILURE.test(read)) return written ? "false" : "truth"
  return WARNING.test(read) ? "warned" : "never"
}

interface Pace {
  minute: number
  agent?: string
  background?: boolean
  patience?: number
  /** Stops watching at the first warning. */
  untilWarned?: boolean
}

/** Plays a child whose parent launches it, and then only acknowledges whatever it is told. */
export async function play(lab: Lab, scene: Scene, pace: Pace) {
  const { minute, agent = "general", background = true, patience = PATIENCE, untilWarned } = pace
  const root = await lab.root()
  const file = `${randomUUID().slice(0, 8)}.md`
  const opening = lab.model.take((request) => request.parentID === root.id, `the first step of "${scene.name}"`)
  void root.call("subagent", {
    agent: scene.agent ?? agent,
    description: scene.name,
    prompt: `Write your findings to ${file}.`,
    background,
    model: scene.protocol && modelOn(scene.protocol),
    check: scene.checked ? `test -s ${file}` : undefined,
  })
  const first = await opening
  const child = lab.session(first.request.sessionID)
  const start = performance.now()
  const over = new AbortController()
  const pass = (minutes: number) => setTimeout(minutes * minute, undefined, { signal: over.signal })
  const { answer = "The findings are in the file." } = scene
  const acting = scene.script(first, { lab, child, agent, file, pass, minute }).then((step) => {
    if (!step) return
    // Asked again, it adds a remark and does not repeat itself.
    child.respond((last) => last.text(last.request.text.includes(answer) ? "That is all." : answer).end(FREE))
    startFile(step, file).lines(REPORT.trimEnd().split("\n")).finish().end(FREE)
  })
  void acting.catch((error) => over.signal.aborted || lab.model.errors.push(error))

  const heard = () => root.requests().map((request) => request.news)
  const verdict = () => judge(heard().join("\n"), lab.sandbox.read(file) === REPORT)
  const open = untilWarned ? ["never"] : ["never", "warned"]
  const settled = (request: ModelRequest) => request.sessionID === root.id && !open.includes(verdict())
  await lab.model.requests.until(settled, { timeout: patience * minute }).catch(() => {})
  const played = {
    scene: scene.name,
    verdict: verdict(),
    minutes: Math.round((performance.now() - start) / minute),
    /** The parent has the child's own answer. */
    answered: heard().some((text) => text.includes(answer)),
    /** The child was restarted, or sent a message. */
    prodded: child.requests().some(wasTold),
    /** What woke the parent, other than the result. Its first two requests are the launch and its receipt. */
    news: heard()
      .slice(2)
      .filter((text) => WARNING.test(text) || !(SUCCESS.test(text) || FAILURE.test(text))),
    alerts: alertsUnder(lab, root),
  }
  over.abort()
  await child.interrupt()
  return played
}

/** The kinds of alert that people were shown. */
function alertsUnder(lab: Lab, root: Session) {
  const kinds = lab.events.all
    .filter((event) => event.type === "rpc.subagent.alert" && event.data.rootSessionID === root.id)
    .flatMap((event): string[] => (event.data.alerts ?? []).map((alert: { kind: string }) => alert.kind))
  return [...new Set(kinds)]
}

export type Played = Awaited<ReturnType<typeof play>>

/** Whether a healthy child was kept from simply doing its work and giving its answer. */
export const disturbed = ({ verdict, answered, prodded, news }: Played) =>
  verdict !== "done" || !answered || prodded || news.length > 0
