export * as SubagentAlerts from "./alerts.js"

import { Duration, Effect, FiberMap, Layer } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { SessionObserver } from "../../session/observer.js"
import { SubagentTasks } from "../adapter/tasks.js"
import { SubagentAdvice } from "../delivery/advice.js"
import { SubagentNotice } from "../delivery/notice.js"
import { SubagentOutbox } from "../delivery/outbox.js"
import { SubagentWholeCalls } from "../provider/whole-calls.js"
import { RunRegistry } from "../run/registry.js"
import type { RunState } from "../run/state.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"

interface Facts {
  readonly quietMs: number
  readonly model?: string
  /** The session that is moved to the background, if that is not the stalled one itself. */
  readonly through?: string
  readonly moved: boolean
  readonly tools: SubagentAdvice.Tools
}

function text({ quietMs, model, through, moved, tools }: Facts): string {
  const quiet = Duration.format(Duration.seconds(Math.max(1, Math.round(quietMs / 1000))))
  const caution = model && SubagentWholeCalls.caution(model)
  return [
    `The subagent's model has sent nothing for ${quiet}. It may still be thinking: nothing was cancelled, and its result still follows if it finishes.`,
    ...(caution ? [caution] : []),
    ...(through ? [`It works for your subagent ${through}, which has been told and is waiting for it.`] : []),
    ...(moved ? [`${through ?? "It"} was moved to the background so that you can act.`] : []),
    SubagentAdvice.stalled(through)(tools),
  ]
    .join("\n")
    .trimEnd()
}

/**
 * Tells the parent of a child that turns stalled, once for each episode, and frees a parent that is blocked on it. If
 * that parent only waits for the child while its own parent is blocked on it, the alert climbs.
 */
export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const registry = yield* RunRegistry.Service
    const tasks = yield* SubagentTasks.Service
    const ledger = yield* SubagentLedger.Service
    const outbox = yield* SubagentOutbox.Service
    const telling = yield* FiberMap.makeRuntime<never, string>()

    /** The stalled session that keeps this one from going on: itself, or one that it lingers for. */
    const stalledAt = (info: RunState.Info | undefined): RunState.Info | undefined => {
      if (!info?.run?.lingering) return info?.run?.stalled ? info : undefined
      return registry
        .children(info.id)
        .filter((child) => child.moved)
        .map(stalledAt)
        .find(Boolean)
    }

    const due = (info: RunState.Info | undefined) => {
      if (!info?.parentID || info.holds > 0 || !info.run || info.run.told.includes("stalled")) return undefined
      return info.run.stalled || info.task?.route === "call" ? stalledAt(info) : undefined
    }

    const tell = Effect.fnUntraced(function* (sessionID: string) {
      const source = due(registry.get(sessionID))
      const row = source && (yield* SubagentRetry.persist(ledger.get(source.id)))
      const info = registry.get(sessionID)
      if (!source || !row || !info?.parentID) return
      const blocking = info.task?.route === "call"
      const now = registry.now()
      const facts = {
        quietMs: now.awake - (source.heard?.awake ?? 0),
        model: source.run?.model,
        through: source.id === info.id ? undefined : info.id,
        moved: blocking,
        tools: SubagentAdvice.toolsOf(registry.get(info.parentID)),
      }
      const sent = yield* outbox.send({
        id: SubagentNotice.id(source.id, now.wall, "alert"),
        about: SubagentNotice.about(row, info.parentID),
        notice: { state: "stalled", text: text(facts) },
        wake: info.task?.route === "notice" || (!blocking && row.ledger.background === true),
        trouble: "stalled",
        current: () => due(registry.get(sessionID))?.run?.id === source.run?.id,
      })
      if (!sent || registry.get(sessionID)?.run?.id !== info.run?.id) return
      registry.feed(sessionID, { type: "told", alert: "stalled" })
      // The notice first, so that the step which the freed parent takes next has it.
      if (registry.get(sessionID)?.task?.route !== "call") return
      registry.feed(sessionID, { type: "moved" })
      yield* tasks.background(info.id)
    })

    // A notice that stopped being true on its way is dropped, and the stall may be back by then.
    const follow = (sessionID: string) =>
      SessionObserver.guard(() =>
        Effect.repeat(tell(sessionID), { while: () => due(registry.get(sessionID)) !== undefined, times: 2 }),
      )

    const check = (info: RunState.Info | undefined): void => {
      if (!info) return
      if (due(info))
        telling(info.id, Effect.andThen(registry.handled(info.id), follow(info.id)), { onlyIfMissing: true })
      if (info.moved) check(registry.get(info.parentID))
    }
    registry.watch(({ info }) => check(info))
  }),
)

export const node = makeGlobalNode({
  name: "subagent-alerts",
  layer,
  deps: [RunRegistry.node, SubagentLedger.node, SubagentOutbox.node, SubagentTasks.node],
})
