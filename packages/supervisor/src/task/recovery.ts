export * as SubagentRecovery from "./recovery.js"

import type { Session } from "@opencode/schema/session"
import type { SessionMessage } from "@opencode/schema/session-message"
import { Clock, Effect, Fiber, Layer, Predicate } from "effect"
import type { Job } from "#api/powers"
import { Changes } from "../changes/changes.js"
import { SubagentNotice } from "../delivery/notice.js"
import { SubagentOutbox } from "../delivery/outbox.js"
import { SubagentResults } from "../delivery/results.js"
import { SubagentUndo } from "../delivery/undo.js"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentHistory } from "../read/history.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentOwner } from "../store/owner.js"
import { PendingForks } from "../store/pending-forks.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentStorage } from "../store/storage.js"
import { SubagentResume } from "./resume.js"

// A server does not wait longer than this for a store that is down. The results then follow when it is back.
const PATIENCE = "10 seconds"

// It lists every session, which nobody should wait for.
const SWEEP_AFTER = "5 seconds"

const CANCELLED = { reason: "cancelled" } as const

const gaveResult = ({ state }: SessionMessage.AssistantTool) =>
  state.status === "completed"
    ? state.metadata?.status !== "running"
    : state.status === "error" && state.error.type === "tool.execution"

/** Whether a ledger shows that a run or its result was under way. */
const isOpen = (value: unknown) =>
  Predicate.isObject(value) &&
  (value.owner !== undefined || value.starting === true || Object.keys(value.undelivered ?? {}).length > 0)

/**
 * The runs that another followed before their results were saved, each with the time of its end. As with a run that
 * was replaced, the next result has to carry their answers, unless the service is going to report their job.
 */
function overtaken(row: SubagentRows.Row, jobs: readonly Job[]): [number, number][] {
  const { unfinished, recorded } = SubagentRows.lastRun(row)
  return SubagentRows.runs(row).flatMap(({ startedAt, ending }, index, all) => {
    const saved = row.ledger.undelivered?.[startedAt]
    if (!saved || saved.notice || ending || jobs.some((job) => job.noticeID === saved.id && !job.running)) return []
    const end = all[index + 1]?.startedAt ?? (unfinished && !recorded ? row.idle : 0)
    return end >= startedAt ? [[startedAt, end]] : []
  })
}

const sessionOf = (key: string) => key.slice(0, key.indexOf("/"))

/**
 * At start-up, delivers each result that a crash caught between the end of a run and the parent's inbox. It also clears
 * away the forks that a crash cut short, and the keys of sessions that an opencode without us has deleted.
 */
export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const host = yield* Host.Service
    const ledger = yield* SubagentLedger.Service
    const outbox = yield* SubagentOutbox.Service
    const storage = yield* SubagentStorage.make
    const { forget, refreshAll } = yield* Changes.Service
    const scope = yield* Effect.scope
    const word = yield* SubagentResults.make
    const forks = yield* PendingForks.make
    const resend = yield* SubagentUndo.resender
    const resume = yield* SubagentResume.make

    const returned = Effect.fnUntraced(function* (parentID: Session.ID, toolCallID: string | undefined) {
      if (toolCallID === undefined) return false
      const callIn = (message: SessionMessage.Info) =>
        SubagentHistory.toolCalls(message).find(({ id }) => id === toolCallID)
      const [message] = yield* SubagentHistory.backTo(host.session, parentID, (found) => found.findIndex(callIn))
      const call = message && callIn(message)
      return call !== undefined && gaveResult(call)
    })

    // What cannot be read may have been an answer.
    const answered = (row: SubagentRows.Row) =>
      SubagentHistory.lastRun(host.session, row).pipe(
        Effect.map((run) => run.some((message) => message.type === "assistant" || SubagentHistory.isDamaged(message))),
        Effect.orElseSucceed(() => true),
      )

    // The crash came before the result was saved. No later run can have started, so the history gives it.
    const rebuild = Effect.fnUntraced(function* (row: SubagentRows.Row, parentID: Session.ID, key: number, job?: Job) {
      const error = yield* SubagentHistory.failure(host.session, row)
      const { recorded, ending = job?.cancelled && CANCELLED } = SubagentRows.lastRun(row, error)
      if (recorded?.startedAt !== key || recorded.ending || !ending) return undefined
      // A wake-up that found no input is no news.
      if (ending.reason === "completed" && !(yield* answered(row))) return undefined
      return (yield* word(row.id, parentID, { ending, error }, "all")).notice
    })

    const prompted = (childID: Session.ID) =>
      Effect.map(host.session.inbox(childID), (items) => items.some(({ type }) => type === "user"))

    const recover = Effect.fnUntraced(function* (found: SubagentRows.Row) {
      const { id: childID, parentID, ledger: stored } = found
      if (!parentID || (stored.owner && SubagentOwner.isSelf(stored.owner))) return
      if (yield* SubagentOwner.elsewhere(stored.owner)) return resume.elsewhere(found)
      if (!stored.worktree) yield* refreshAll([childID])
      const jobs = (yield* host.job.stored).filter((job) => job.id === childID)
      for (const [key, endedAt] of overtaken(found, jobs))
        yield* ledger.save(childID, { runs: { [key]: { ending: { reason: "replaced" }, endedAt } } })
      const row = { ...found, ledger: yield* ledger.read(childID) }
      const { unfinished, recorded } = SubagentRows.lastRun(row)
      const kept = Object.entries(row.ledger.undelivered ?? {}).toSorted(([a], [b]) => Number(a) - Number(b))
      for (const [key, saved] of kept) {
        const last = Number(key) === recorded?.startedAt
        const own = jobs.find(({ noticeID }) => noticeID === saved.id)
        // An interrupt ends the job before the run. The service then reports that job, so the run is not resumed.
        if (Number(key) === row.ledger.last && !saved.notice && unfinished && own?.running !== false) {
          resume.cutOff(row, parentID)
          continue
        }
        const notice = saved.notice ?? (yield* rebuild(row, parentID, Number(key), own))
        // The service reports a job that it finds finished. Under the same ID, the result arrives once.
        const job = own ?? (last && !saved.id ? jobs.at(-1) : undefined)
        const id = saved.id ?? job?.noticeID ?? SubagentNotice.id(row.id, Number(key))
        const toolCallID = saved.notice || job ? saved.toolCallID : row.ledger.runs?.[key]?.toolCallID
        // The notice does not wake the parent, because merely starting a server must not start a run.
        const message = notice && { id, notice, about: SubagentNotice.about(row, parentID), wake: false }
        if (message && !(yield* returned(parentID, toolCallID))) {
          yield* outbox.send(message)
          // A cancel that was not saved first may be part of a stop of the parent.
          const wakes = row.ledger.background && (saved.notice || notice.state !== "cancelled")
          if (wakes && (!job || job.running)) resume.unread(message)
        }
        // A job that says "running" would run the child again.
        if (message && job?.running) yield* host.job.discard(job)
        const rebuilt = saved.notice ? undefined : Number(key)
        // A run that was cut off has no end, so the next result would have its answers again.
        const toldAt = notice && (last && unfinished ? yield* Clock.currentTimeMillis : rebuilt)
        yield* ledger.save(row.id, { undelivered: { [key]: null }, toldAt })
      }
      if (row.ledger.starting && (unfinished || (yield* prompted(row.id)))) return resume.cutOff(row, parentID)
      if (!unfinished) yield* ledger.save(row.id, { owner: null, starting: null })
    })

    const handle = (entry: SubagentStorage.Entry) => {
      const [sessionID = "", kind] = entry.key.split("/")
      if (kind === "fork") return forks.sweep(entry)
      if (kind === "undone") return resend(entry)
      return Effect.flatMap(ledger.get(sessionID), (row) => (row ? recover(row) : Effect.void))
    }

    const sweep = Effect.fnUntraced(function* (ids: Set<string>) {
      if (ids.size > 0) for (const { id } of yield* host.session.list({})) ids.delete(id)
      yield* forget(ids)
      for (const id of ids) yield* storage.clear(`${id}/`)
    })

    const all = Effect.gen(function* () {
      const ids = new Set<string>()
      const wanted = ({ key, value }: SubagentStorage.Entry) =>
        ids.add(sessionOf(key)) &&
        (key.endsWith(SubagentLedger.SUFFIX) ? isOpen(value) : /^\w+\/(fork|undone)\//.test(key))
      for (const entry of yield* SubagentRetry.persist(storage.scan("", wanted)))
        yield* SessionObserver.guard(() => SubagentRetry.persist(handle(entry) as Effect.Effect<unknown, unknown>))
      yield* Effect.forkIn(
        Effect.delay(
          SessionObserver.guard(() => sweep(ids)),
          SWEEP_AFTER,
        ),
        scope,
      )
    })
    yield* Effect.timeoutOption(Fiber.join(yield* Effect.forkScoped(all, { startImmediately: true })), PATIENCE)
  }),
)
