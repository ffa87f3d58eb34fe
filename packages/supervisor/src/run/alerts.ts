export * as RunAlerts from "./alerts.js"

import type { Subagent } from "#api/subagent"
import { Task } from "../task/task.js"
import type { RunMachine } from "./machine.js"
import { RunState } from "./state.js"
import { RunVitals } from "./vitals.js"

export type Kind = Subagent.Alert["kind"]

export interface Alert {
  readonly kind: Kind
  /**
   * The parent gets one notice for each episode. An episode is named by the kind, and for `spending` also by how often
   * each measure has doubled.
   */
  readonly episode: string
  /** In epoch milliseconds. */
  readonly since: number
}

type Running = RunState.Info & { readonly run: RunState.Run }

/** Gives the episode if the alert is to be open. `open` is the episode that was open until now. */
type Detector = (info: Running, now: RunState.Now, open: string | undefined, input: RunMachine.Input) => unknown

/** 0 until a value has passed its threshold, 1 from then, and one more for each doubling. */
const level = (value: number, threshold = Infinity) => (value > threshold ? Math.ceil(Math.log2(value / threshold)) : 0)

/** The step that is about to begin counts. */
const levels = ({ vitals, settings }: RunState.Run) => ({
  steps: level(vitals.steps + 1, settings?.alerts.steps),
  cost: level(vitals.cost, settings?.alerts.cost),
})

/** Since when the cause of each alert that time opens has lasted, on the awake clock. */
const SINCE = {
  slow: ({ run }: RunState.Info) => {
    const step = run?.vitals.step
    return step && step.excusedAt === undefined ? step.openedAt + step.excusedMs : undefined
  },
  retrying: ({ run }: RunState.Info) => run?.vitals.failing?.since,
  unanswered: ({ asks }: RunState.Info) => asks[0]?.at,
}

/** When one of these alerts opens if nothing changes, on the awake clock. */
export const dueAt = (info: RunState.Info, kind: keyof typeof SINCE): number =>
  (SINCE[kind](info) ?? Infinity) + (info.run?.settings?.alerts[kind] ?? Infinity)

/** The earliest moment at which time alone can change a run. A tick before then changes nothing. */
export const nextAt = (info: RunState.Info): number =>
  Math.min(RunState.stallsAt(info) ?? Infinity, dueAt(info, "slow"), dueAt(info, "retrying"), dueAt(info, "unanswered"))

/** It is stalled, or would be if `rescue` did not give it more time. */
export const silent = (info: Running, now: RunState.Now) =>
  info.run.stalled ||
  (RunState.silentAt(info) !== undefined && (info.heard?.awake ?? 0) + (info.run.stallAfter ?? 0) <= now.awake)

/** Its parent is blocked on it, and would be until a usage limit ends. */
const heldUp = (info: Running) => info.run.resumesAt !== undefined && !info.run.fault && Task.blocksParent(info)

const DETECTORS: ReadonlyArray<readonly [Kind, Detector]> = [
  ["stalled", ({ run }) => run.stalled],
  ["looping", ({ run }) => run.settings?.alerts.looping && run.vitals.loop.found],
  // A step that is silent is stalled, and one alert says so.
  [
    "slow",
    (info, now, open) => info.run.vitals.step && (open ?? (!silent(info, now) && dueAt(info, "slow") <= now.awake)),
  ],
  // One error that a long answer follows is no outage, so this opens only between two attempts. Requests that time out
  // one after another are a stall.
  [
    "retrying",
    (info, now, open) =>
      info.run.vitals.failing &&
      (open ??
        (info.run.retry &&
          !info.run.awaitingModel &&
          !info.run.stalled &&
          (heldUp(info) || dueAt(info, "retrying") <= now.awake))),
  ],
  ["unanswered", (info, now) => dueAt(info, "unanswered") <= now.awake],
  // This opens only when the run asks for another step, since a run that has finished spends no more.
  [
    "spending",
    ({ run }, _now, open, input) => {
      if (input.type !== "request") return open
      const { steps, cost } = levels(run)
      return steps + cost > 0 && `spending/${steps}/${cost}`
    },
  ],
]

function detect(info: Running, input: RunMachine.Input, now: RunState.Now): readonly Alert[] {
  const before = info.run.alerts
  const alerts: Alert[] = []
  for (const [kind, detector] of DETECTORS) {
    const open = before.find((alert) => alert.kind === kind)
    const found = detector(info, now, open?.episode, input)
    const episode = typeof found === "string" ? found : kind
    if (found) alerts.push(open?.episode === episode ? open : { kind, episode, since: now.wall })
  }
  const same = alerts.length === before.length && alerts.every((alert) => before.includes(alert))
  return same ? before : alerts.toSorted((a, b) => a.since - b.since)
}

const watched = (info: RunState.Info): info is Running => info.parentID !== undefined && info.run !== undefined

/** Brings a descendant's vitals and alerts up to date after an input. Gives the same object if they are. */
export function follow(
  before: RunState.Info,
  after: RunState.Info,
  input: RunMachine.Input,
  now: RunState.Now,
): RunState.Info {
  if (!watched(after)) return after
  const vitals = RunVitals.follow(before, after, input, now)
  const next = vitals === after.run.vitals ? after : { ...after, run: { ...after.run, vitals } }
  const alerts = detect(next, input, now)
  // However often a stream flaps or a request is tried again, it is one episode until a step gets through.
  const finished = input.type === "step-ended" && input.finished
  const { told } = next.run
  const kept = finished ? told.filter((each) => alerts.some((alert) => alert.episode === each)) : told
  if (alerts === next.run.alerts && kept.length === told.length) return next
  return { ...next, run: { ...next.run, alerts, told: kept } }
}

/**
 * Whether the alert frees a parent that is blocked on the run. A healthy run can be slow or costly, so those alerts do
 * so only if the user set their thresholds, or a call hangs.
 */
export function frees(run: RunState.Run, { kind }: Alert): boolean {
  const chosen = run.settings?.chosen ?? []
  if (kind === "slow") return chosen.includes("slow") || run.hung === true
  if (kind !== "spending") return kind !== "unanswered"
  const passed = levels(run)
  return (passed.steps > 0 && chosen.includes("steps")) || (passed.cost > 0 && chosen.includes("cost"))
}

const NONE: readonly Alert[] = []

export const of = (info: RunState.Info | undefined): readonly Alert[] => info?.run?.alerts ?? NONE

/** The open alerts that its parent may hear of. A stall that is going to be rescued is shown only to people. */
export const forParent = (info: RunState.Info | undefined): readonly Alert[] =>
  of(info).filter((alert) => alert.kind !== "stalled" || !info?.run?.rescue?.armed)
