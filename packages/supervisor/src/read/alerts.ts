export * as SubagentAlertDetail from "./alerts.js"

import { Predicate } from "effect"
import type { Subagent } from "#api/subagent"
import { RunAlerts } from "../run/alerts.js"
import type { RunState } from "../run/state.js"
import { RunVitals } from "../run/vitals.js"
import { SubagentText } from "../text.js"

const name = (tool: string) => SubagentText.quote(tool, 80).slice(1, -1)

function slow({ written }: RunState.Info, run: RunState.Run, now: RunState.Now): string {
  const { step } = run.vitals
  const worked = step ? RunVitals.worked(step, now) : 0
  const [call] = RunVitals.working(run)
  if (call) {
    const command = Predicate.hasProperty(call.sent, "command") ? call.sent.command : call.sent
    const ran = SubagentText.duration(Math.min(worked, now.awake - (call.ranAt ?? 0)))
    return `${name(call.name)} has run for ${ran}: ${SubagentText.excerpt(SubagentText.json(command ?? {}), 200)}`
  }
  const chars = SubagentText.count(written - (step?.writtenBefore ?? written), "character")
  return `One step has taken ${SubagentText.duration(worked)} and written ${chars}${step?.writing ? `, lately ${name(step.writing)}` : ""}`
}

/** Describes an alert in one line. Any text in it from a child or a provider is quoted. */
export function detail(info: RunState.Info, kind: RunAlerts.Kind, now: RunState.Now): string {
  const { run } = info
  if (!run) return kind
  const { loop, failing, steps, cost } = run.vitals
  const since = (at: number | undefined) => SubagentText.duration(now.awake - (at ?? now.awake))
  switch (kind) {
    case "stalled":
      return `The model has sent nothing for ${since(info.heard?.awake)}${run.rescue?.armed ? ". It may be working, and is tried again if it stays silent" : ""}`
    case "looping":
      return `${name(loop.found?.tool ?? "")} gave the same result ${loop.found?.times} times: ${loop.found?.input}`
    case "slow":
      return slow(info, run, now)
    case "retrying":
      if (run.resumesAt)
        return `A usage limit lasts until ${new Date(run.resumesAt).toISOString()}, and it goes on then: ${SubagentText.quote(failing?.error ?? "", 200)}`
      return `Provider errors for ${since(failing?.since)}: ${SubagentText.quote(failing?.error ?? "", 200)}`
    case "unanswered":
      return `No answer for ${since(info.asks[0]?.at)}: ${SubagentText.quote(info.asks[0]?.summary ?? "", 200)}`
    case "spending":
      return `This run has cost $${cost.toFixed(2)} in ${SubagentText.count(steps, "step")}`
  }
}

/** The fields `step` and `alerts` of a status record. */
export function fields(info: RunState.Info, now: RunState.Now): Pick<Subagent.Status, "step" | "alerts"> {
  const step = info.run?.vitals.step
  const alerts = RunAlerts.of(info).map(({ kind, since }) => ({
    kind,
    since: new Date(since).toISOString(),
    detail: detail(info, kind, now),
  }))
  return {
    ...(step && {
      step: {
        runningMs: Math.round(now.awake - step.openedAt),
        chars: info.written - step.writtenBefore,
        ...(step.writing && { writing: SubagentText.excerpt(step.writing, 80) }),
      },
    }),
    ...(alerts.length > 0 && { alerts }),
  }
}
