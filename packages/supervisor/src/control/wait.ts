export * as SubagentWait from "./wait.js"

import type { SessionInbox } from "@opencode/schema/session-inbox"
import type { Tool } from "@opencode/schema/tool"
import { Effect, Option } from "effect"
import type { Session } from "@opencode/schema/session"
import { Host } from "../host/host.js"
import { SubagentStatus } from "../read/status.js"
import { RunAlerts } from "../run/alerts.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { RunTree } from "../run/tree.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentOwner } from "../store/owner.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentAccess } from "./access.js"
import { SubagentActor } from "./actor.js"

// A child that another process runs sends us no events, so the store is polled for it.
const POLL_ELSEWHERE = "1 second"

export type Ending = "done" | "question" | "stalled" | "alert" | "claimed" | "user" | "queued" | "timeout"

export interface Input {
  /** By default, the caller's unfinished children. */
  readonly sessionIDs?: readonly string[]
  readonly until: "any" | "all"
  readonly timeout: number
}

const steers = (item: SessionInbox.Info) => item.type === "user" && item.delivery === "steer"

const isAlertOf = (sessionID: string) => (item: SessionInbox.Info) =>
  item.type === "synthetic" &&
  item.payload.metadata?.source === "subagent-alert" &&
  item.payload.metadata.childID === sessionID

const isChildResult = (item: SessionInbox.Info) =>
  item.type === "synthetic" && item.payload.metadata?.source === "subagent"

export const make = Effect.gen(function* () {
  const { session: sessions } = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const status = yield* SubagentStatus.make
  const access = yield* SubagentAccess.make

  // A child is at work until its result is in the parent's inbox and nothing below it still works.
  const atWork = (sessionID: string) => {
    const info = registry.get(sessionID)
    return info !== undefined && (RunState.working(info) || RunTree.worksBelow(registry, sessionID))
  }
  const busyHere = (sessionID: string) => RunTree.busy(registry, sessionID)
  const alerts = (sessionID: string) => RunAlerts.forParent(registry.get(sessionID))
  const questions = (sessionID: string) =>
    [registry.get(sessionID)?.run?.question].flatMap((each) => (each?.told ? [each] : []))
  const busyElsewhere = (rows: readonly SubagentRows.Row[]) =>
    Effect.map(
      Effect.filter(rows, (row) => SubagentOwner.elsewhere(row.ledger.owner)),
      (found) => new Set<string>(found.map((row) => row.id)),
    )

  const inboxOf = (sessionID: Session.ID) => Effect.orElseSucceed(sessions.inbox(sessionID), () => [])

  /** For each alert or question that was open at the end of a wait, the callers whose result showed it. */
  const shown = new WeakMap<object, Set<string>>()

  /**
   * The open alerts of a child that the caller has heard of. One that opened while the caller's model wrote this call is
   * not among them: its notice is on its way, or unread in the inbox.
   */
  const heardOf = (callerID: string, sessionID: string, inbox: readonly SessionInbox.Info[]) => {
    const told = inbox.some(isAlertOf(sessionID)) ? [] : (registry.get(sessionID)?.run?.told ?? [])
    return alerts(sessionID).filter((alert) => shown.get(alert)?.has(callerID) || told.includes(alert.episode))
  }

  const wait = Effect.fnUntraced(function* (
    call: Tool.Context,
    rows: readonly SubagentRows.Row[],
    { until, timeout }: Input,
  ): Effect.fn.Return<Ending> {
    const prompts = () => registry.get(call.sessionID)?.prompts
    const promptsBefore = prompts()
    const elsewhere = yield* busyElsewhere(rows)
    const inbox = yield* inboxOf(call.sessionID)
    const written = inbox.some(steers)
    // A child whose process has died will never finish, so it neither ends the wait for the others nor holds it up.
    const orphans = rows.filter(
      (row) => SubagentRows.lastRun(row).unfinished && !busyHere(row.id) && !elsewhere.has(row.id),
    )
    const ids = rows.filter((row) => !orphans.includes(row)).map((row) => row.id)
    const known = new Set(ids.flatMap((id) => heardOf(call.sessionID, id, inbox)))
    // A background command may never end. It is waited for only if there is nothing else, and until it wakes its child.
    const commanding = new Set(ids.some(atWork) || elsewhere.size > 0 || inbox.some(isChildResult) ? [] : ids)
    const reason = (): Ending | undefined => {
      for (const id of commanding) if (atWork(id) || !busyHere(id)) commanding.delete(id)
      const left = ids.filter((id) => atWork(id) || commanding.has(id) || elsewhere.has(id)).length
      if (left === 0 || (until === "any" && left < ids.length)) return "done"
      const own = rows.filter((row) => row.parentID === call.sessionID).flatMap((row) => questions(row.id))
      if (own.some((question) => !shown.has(question))) return "question"
      const opened = ids.flatMap(alerts).find((alert) => !known.has(alert))
      if (opened) return opened.kind === "stalled" ? "stalled" : "alert"
      return written || prompts() !== promptsBefore ? "user" : undefined
    }
    const seen: { ending?: Ending } = {}
    const over = () => {
      seen.ending = reason() ?? seen.ending
      return seen.ending !== undefined
    }
    const waiting = Effect.gen(function* () {
      while (elsewhere.size > 0 && Option.isNone(yield* Effect.timeoutOption(registry.until(over), POLL_ELSEWHERE))) {
        const polled = yield* ledger.some([...elsewhere])
        const still = yield* busyElsewhere(polled)
        if (polled.some((row) => !still.has(row.id) && SubagentRows.lastRun(row).unfinished)) seen.ending = "claimed"
        for (const id of elsewhere) if (!still.has(id)) elsewhere.delete(id)
        if (seen.ending) return
      }
      if (!seen.ending) yield* registry.until(over)
    })
    if (!over()) yield* Effect.andThen(call.progress({ sessionIDs: ids }), Effect.timeoutOption(waiting, timeout))
    for (const open of [...ids.flatMap(alerts), ...ids.flatMap(questions)])
      shown.set(open, new Set(shown.get(open)).add(call.sessionID))
    if (seen.ending === "user" && !(yield* inboxOf(call.sessionID)).some(steers)) return "queued"
    return seen.ending === "done" && orphans.length > 0 ? "claimed" : (seen.ending ?? "timeout")
  })

  const choose = Effect.fnUntraced(function* (call: Tool.Context, sessionIDs: Input["sessionIDs"]) {
    const actor = SubagentActor.agent(call)
    if (!sessionIDs) {
      const children = yield* ledger.children(call.sessionID)
      const unfinished = children.filter((row) => atWork(row.id) || SubagentRows.lastRun(row).unfinished)
      const chosen = unfinished.length > 0 ? unfinished : children.filter((row) => busyHere(row.id))
      return yield* access.onlyReadable(actor, chosen)
    }
    const rows = yield* Effect.forEach(new Set(sessionIDs), (id) => access.descendant(actor, id, "sessionIDs"))
    for (const agent of new Set(rows.map(SubagentAccess.agentOf))) yield* access.permit(actor, "subagent_read", agent)
    return rows
  })

  /**
   * Only an agent can wait, since other actors can follow the events. Gives undefined if there is nothing to wait for.
   */
  return Effect.fn("SubagentControl.wait")(function* (call: Tool.Context, input: Input) {
    const ids = (yield* choose(call, input.sessionIDs)).map((row) => row.id)
    if (ids.length === 0) return undefined
    const ending = yield* wait(call, yield* ledger.some(ids), input)
    const records = yield* status.of(yield* ledger.some(ids))
    return { ending, records, deleted: ids.length - records.length }
  })
})
