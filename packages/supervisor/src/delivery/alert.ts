export * as SubagentAlertNotice from "./alert.js"

import { SubagentWholeCalls } from "../provider/whole-calls.js"
import { SubagentAlertDetail } from "../read/alerts.js"
import type { RunAlerts } from "../run/alerts.js"
import type { RunState } from "../run/state.js"
import { RunVitals } from "../run/vitals.js"
import { SubagentText } from "../text.js"
import { SubagentAdvice } from "./advice.js"
import type { SubagentNotice } from "./notice.js"

export interface Facts {
  readonly kind: RunAlerts.Kind
  /** The session that raised the alert. */
  readonly source: RunState.Info
  readonly now: RunState.Now
  /** The end of what a slow command has printed. */
  readonly output?: string
  /** The parent's own child, if the alert has climbed from further down. */
  readonly through?: string
  readonly moved: boolean
  readonly tools: SubagentAdvice.Tools
}

const GOES_ON = "Nothing was cancelled, and its result still follows if it finishes."
const WARNED = "It is told so too, and is stopped with its work kept if it goes on for as long again."
const WAITS = "Waiting for it in the background"

/**
 * Says whether keep-alives came in the later half of the silence. Only HTTP is watched, so a WebSocket gets no line.
 */
function connection({ run, heard }: RunState.Info, now: RunState.Now) {
  if (run?.connectedAt === undefined) return undefined
  return run.connectedAt > ((heard?.awake ?? 0) + now.awake) / 2
    ? "Keep-alives still arrive, so the connection is alive."
    : "No keep-alives arrive, though not every provider sends them."
}

function stalled({ source, now }: Facts) {
  const quiet = SubagentText.duration(now.awake - (source.heard?.awake ?? 0))
  return [
    `The subagent's model has sent nothing for ${quiet}. It may still be thinking: nothing was cancelled, and its result still follows if it finishes.`,
    connection(source, now),
    source.run?.model && SubagentWholeCalls.caution(source.run.model),
  ]
}

function printed(output: string | undefined) {
  if (output === undefined) return undefined
  return output.trim() === "" ? "It has printed nothing." : `Its last output: ${SubagentText.json(output)}`
}

function seen(facts: Facts) {
  const { kind, source, now } = facts
  if (kind === "stalled") return stalled(facts)
  const result = kind === "looping" && `The result each time: ${source.run?.vitals.loop.found?.result}`
  const warned = kind === "looping" && source.run?.rescue && source.run.vitals.loop.found?.failing && WARNED
  return [SubagentAlertDetail.detail(source, kind, now), result, warned, printed(facts.output), GOES_ON]
}

/** The notice of an alert, which says what was seen, what was done about it, and the best next step. */
export function notice(facts: Facts): SubagentNotice.Notice {
  const { kind, source, through } = facts
  const inCall = source.run !== undefined && RunVitals.working(source.run).length > 0
  const lines = [
    ...seen(facts),
    through && `It works for your subagent ${through}, which has been told and is waiting for it.`,
    facts.moved && `${through ?? "It"} was moved to the background so that you can act.`,
    SubagentAdvice.alerted(kind, { through, inCall, limited: !!source.run?.resumesAt })(facts.tools),
  ]
  const text = lines.filter(Boolean).join("\n")
  const caption = [facts.moved && WAITS, SubagentAlertDetail.detail(source, kind, facts.now)]
    .filter(Boolean)
    .join(" · ")
  return kind === "stalled" ? { state: "stalled", text, caption } : { state: "alert", kind, text, caption }
}
