export * as SubagentAlerts from "./alerts.js"

import { Effect, FiberMap, Layer } from "effect"
import { SessionObserver } from "../host/observer.js"
import { Task } from "../task/task.js"
import { SubagentTasks } from "../task/tasks.js"
import { SubagentAdvice } from "../delivery/advice.js"
import { SubagentAlertNotice } from "../delivery/alert.js"
import { SubagentNotice } from "../delivery/notice.js"
import { SubagentOutbox } from "../delivery/outbox.js"
import { RunAlerts } from "../run/alerts.js"
import { RunRegistry } from "../run/registry.js"
import type { RunState } from "../run/state.js"
import type { RunTree } from "../run/tree.js"
import { RunVitals } from "../run/vitals.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import { ShellOutput } from "../store/shell-output.js"

/** An alert that a session's parent has yet to be told of. `key` is what the session's `told` gets. */
interface Due {
  readonly source: RunState.Info
  readonly kind: RunAlerts.Kind
  readonly key: string
}

/** The alerts below a session that keep it from going on: it has been told of them, and only waits. */
function below(tree: RunTree.Interface, { id, run }: RunState.Info): Due[] {
  if (!run?.held) return []
  return tree
    .children(id)
    .filter((child) => Task.isMoved(child) || (run.settings?.holdParent && child.run?.told.length))
    .flatMap((child) => [...own(child, true), ...below(tree, child)])
}

const own = (source: RunState.Info, blocking: boolean): Due[] =>
  RunAlerts.forParent(source)
    .filter((alert) => (blocking ? source.run && RunAlerts.frees(source.run, alert) : alert.kind !== "unanswered"))
    .map(({ kind, episode }) => ({ source, kind, key: episode }))

function due(tree: RunTree.Interface, info: RunState.Info | undefined): Due[] {
  if (!info?.parentID || info.stopping > 0 || !info.run || (info.run.alerts.length === 0 && !info.run.held)) return []
  const blocking = Task.blocksParent(info)
  const climbing = blocking ? below(tree, info) : []
  const { told } = info.run
  return [
    ...own(info, blocking),
    ...climbing.map((each) => ({ ...each, key: `${each.source.id}/${each.key}` })),
  ].filter((each) => !told.includes(each.key))
}

/**
 * Tells a parent of its child's alerts, once for each episode, and frees a parent that is blocked on that child. If
 * that parent only waits for the child while its own parent is blocked on it, the alert climbs.
 */
export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const registry = yield* RunRegistry.Service
    const tasks = yield* SubagentTasks.Service
    const ledger = yield* SubagentLedger.Service
    const outbox = yield* SubagentOutbox.Service
    const shells = yield* ShellOutput.make
    const telling = yield* FiberMap.makeRuntime<never, string>()

    const still = (sessionID: string, { source, key }: Due) =>
      due(registry, registry.get(sessionID)).find((each) => each.key === key && each.source.run?.id === source.run?.id)

    // If the store fails, the alert is sent without the command's output.
    const lastOutput = ({ kind, source }: Due) => {
      const call = kind === "slow" && source.run ? RunVitals.working(source.run)[0] : undefined
      return call ? Effect.catchDefect(shells.last(source.id, call.id, 500), () => Effect.undefined) : Effect.undefined
    }

    const send = Effect.fnUntraced(function* (sessionID: string, alert: Due) {
      const row = yield* SubagentRetry.persist(ledger.get(alert.source.id))
      const output = yield* lastOutput(alert)
      const info = registry.get(sessionID)
      const source = still(sessionID, alert)?.source
      if (!source || !row || !info?.parentID) return false
      const { kind } = alert
      const blocking = Task.blocksParent(info)
      const now = registry.now()
      const sent = yield* outbox.send({
        id: SubagentNotice.id(source.id, now.wall, kind),
        about: SubagentNotice.about(row, info.parentID),
        notice: SubagentAlertNotice.notice({
          kind,
          source,
          now,
          output,
          through: source.id === info.id ? undefined : info.id,
          moved: blocking,
          tools: SubagentAdvice.toolsOf(registry.get(info.parentID)),
        }),
        wake: Task.open(info)?.route.type === "notice" || (!blocking && row.ledger.background === true),
        trouble: kind,
        current: () => still(sessionID, alert) !== undefined,
        // The end of its run has a notice of its own.
        outdated: () => {
          const { run } = registry.get(source.id) ?? {}
          const over = run?.id === source.run?.id && !run?.alerts.some((each) => each.kind === kind)
          return (
            over && `The alert "${kind}" of subagent ${source.id} is over, and it goes on. It needs nothing of you.`
          )
        },
      })
      const { run } = registry.get(sessionID) ?? {}
      if (!sent || !run || run.id !== info.run?.id) return false
      registry.note(sessionID, { told: [...run.told, alert.key] })
      return true
    })

    const tell = Effect.fnUntraced(function* (sessionID: string) {
      const alerts = due(registry, registry.get(sessionID))
      const [sent] = yield* Effect.filter(alerts, (alert) => send(sessionID, alert), { concurrency: "unbounded" })
      // The parent is freed only after the notices are sent, so that its next step has them.
      if (sent && Task.blocksParent(registry.get(sessionID))) tasks.background(sessionID, { movedBy: sent.kind })
    })

    // A notice that stopped being true on its way is dropped, and its alert or another may be open by then.
    const follow = (sessionID: string) =>
      SessionObserver.guard(() =>
        Effect.repeat(tell(sessionID), { while: () => due(registry, registry.get(sessionID)).length > 0, times: 5 }),
      )

    const check = (info: RunState.Info | undefined): void => {
      if (!info) return
      if (due(registry, info).length > 0)
        telling(info.id, Effect.andThen(Effect.yieldNow, follow(info.id)), { onlyIfMissing: true })
      if (Task.isMoved(info) || info.run?.told.length) check(registry.get(info.parentID))
    }
    registry.watch(({ info }) => check(info))
  }),
)
