import { setTimeout } from "node:timers/promises"
import { alertAt, centPerToken, nesting, rescueAfter, type Config } from "#lab/config"
import type { Lab } from "#lab/lab"
import { modelOn, type Endpoint } from "#lab/protocols"
import type { Session } from "#lab/session"
import type { Step } from "#lab/step"

export interface Stage {
  lab: Lab
  child: Session
  /** The agent of an ordinary subagent. */
  agent: string
  /** Lets this many of the scene's minutes pass. */
  pass: (minutes: number) => Promise<void>
  /** The length of one, in ms. */
  minute: number
}

export interface Scene {
  name: string
  /** What is wrong with a sick child, as its alert names it. A healthy one has none. */
  alert?: string
  agent?: string
  protocol?: Endpoint
  /** Is given the child's first step. If the child gets to its answer, this gives back the step for that. */
  script: (step: Step, stage: Stage) => Promise<Step | void>
}

/** How many of the scene's minutes a sick child is watched for. The longest default wait is fifteen. */
export const PATIENCE = 18

/** What any binary needs for the scenes. */
export const setting: Config[] = [nesting, centPerToken]

/** The default thresholds, with each minute as short as the scene's. Those that are no duration stay as they are. */
export const defaults = (minute: number): Config[] => [
  rescueAfter(`${5 * minute} millis`),
  alertAt({ slow: `${10 * minute}ms`, retrying: `${3 * minute}ms`, unanswered: `${5 * minute}ms` }),
]

interface Pace {
  minute: number
  agent?: string
  patience?: number
}

/** Plays a child in the background, and gives how it ended and what woke its parent before that. */
export async function play(lab: Lab, scene: Scene, { minute, agent = "general", patience = PATIENCE }: Pace) {
  const root = await lab.root()
  const model = scene.protocol && { model: modelOn(scene.protocol) }
  const child = await root.spawn({ agent: scene.agent ?? agent, description: scene.name, background: true, ...model })
  const first = await child.step()
  const before = root.requests().length
  const over = new AbortController()
  const pass = (minutes: number) => setTimeout(minutes * minute, undefined, { signal: over.signal })
  const script = scene.script(first, { lab, child, agent, pass, minute })
  const woken = () => root.requests().slice(before)
  const wake = () => lab.model.requests.until(() => woken().length > 0, { timeout: patience * minute }).catch(() => {})
  // A sick child's script can end while the trouble goes on.
  const answering = script.then(async (step) => step ?? (await new Promise<void>(() => {})))
  const last = await (scene.alert ? Promise.race([wake().then(() => {}), answering]) : answering)
  const news = woken().map((request) => request.news)
  over.abort()
  if (last?.open) last.text("Done.").end()
  else await child.interrupt()
  await child.idle()
  const restarted = child.events("session.synthetic").some((event) => event.data.description?.startsWith("restarted"))
  const finished = child.events("session.execution.succeeded").length > 0
  const alerts = lab.events.all
    .filter((event) => event.type === "rpc.subagent.alert" && event.data.rootSessionID === root.id)
    .flatMap((event): string[] => (event.data.alerts ?? []).map((alert: { kind: string }) => alert.kind))
  return { scene: scene.name, alert: scene.alert, finished, restarted, news, alerts: [...new Set(alerts)] }
}

/** The ending of a step that costs nothing. */
export const FREE = { tokens: { input: 100, output: 0 } }
