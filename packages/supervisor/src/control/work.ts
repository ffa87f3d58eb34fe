export * as SubagentWork from "./work.js"

import type { SessionInbox } from "@opencode/schema/session-inbox"
import { Effect } from "effect"
import type { Session } from "@opencode/schema/session"
import { Host } from "../host/host.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentOrphans } from "../store/orphans.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"

/** What stopping a subtree would end. */
export interface Work {
  /** The top of the subtree first. */
  readonly sessions: readonly SubagentRows.Row[]
  readonly running: readonly SubagentRows.Row[]
  readonly claimed: readonly SubagentRows.Row[]
  readonly shells: ReadonlyArray<{ readonly id: string; readonly command: string } | SubagentOrphans.Orphan>
  /** The unread input that a stop drops. */
  readonly queued: readonly SessionInbox.Info[]
}

const KINDS = ["running", "claimed", "shells", "queued"] as const

export const isEmpty = (work: Work): boolean => KINDS.every((kind) => work[kind].length === 0)

export const inboxExcerpt = (item: SessionInbox.Info): string =>
  item.type === "user" || item.type === "synthetic" ? SubagentText.excerpt(item.payload.text, 80) : item.type

/** A child's or a command's result asks for no new work and would never come again, so it waits for the next prompt. */
export const isResult = (item: SessionInbox.Info): boolean =>
  item.type === "synthetic" && ["subagent", "shell"].includes(String(item.payload.metadata?.source))

function except<A extends { readonly id: string }>(all: readonly A[], some: readonly A[]) {
  const ids = new Set(some.map(({ id }) => id))
  return all.filter((item) => !ids.has(item.id))
}

export const without = (all: Work, some: Work): Work => ({
  sessions: all.sessions,
  running: except(all.running, some.running),
  claimed: except(all.claimed, some.claimed),
  shells: except(all.shells, some.shells),
  queued: except(all.queued, some.queued),
})

const union = <A extends { readonly id: string }>(first: readonly A[], second: readonly A[]) => [
  ...new Map([...first, ...second].map((item) => [item.id, item])).values(),
]

export const merge = (first: Work, second: Work): Work => ({
  sessions: union(first.sessions, second.sessions),
  running: union(first.running, second.running),
  claimed: union(first.claimed, second.claimed),
  shells: union(first.shells, second.shells),
  queued: union(first.queued, second.queued),
})

/** Finds out what goes on in a subtree. */
export const make = Effect.gen(function* () {
  const { session: sessions } = yield* Host.Service
  const { shell } = yield* Host.Location
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service

  // A session is claimed if the store says that it is unfinished and it does not run here. The active sessions are read
  // twice, so that a run which begins or ends while the rows load is not mistaken for a claim.
  const runs = Effect.fnUntraced(function* (load: Effect.Effect<SubagentRows.Row[]>) {
    const before = yield* sessions.active
    const rows = yield* load
    const after = yield* sessions.active
    const here = (row: SubagentRows.Row) => before.has(row.id) || after.has(row.id)
    return {
      rows,
      running: rows.filter(here),
      claimed: rows.filter((row) => !here(row) && SubagentRows.lastRun(row).unfinished),
    }
  })

  return {
    /** Whether one session runs here or is claimed, without a look at what is below it. */
    alone: (sessionID: Session.ID) => runs(ledger.some([sessionID])),

    survey: Effect.fn("SubagentWork.survey")(function* (sessionID: Session.ID): Effect.fn.Return<Work> {
      const { rows, running, claimed } = yield* runs(
        Effect.zipWith(ledger.some([sessionID]), ledger.descendants(sessionID), (top, below) => [...top, ...below]),
      )
      yield* SubagentOrphans.forgetEnded(ledger, rows)
      const ids = new Set<unknown>(rows.map((row) => row.id))
      // The shell service knows this location only; a child that moved is found through its jobs.
      const local = (yield* shell.list()).filter((info) => ids.has(info.metadata.sessionID))
      const jobs = rows.flatMap((row) => registry.get(row.id)?.jobs ?? [])
      const inboxes = yield* sessions.inboxSizes
      const queued = yield* Effect.forEach(
        rows.filter((row) => inboxes.has(row.id)),
        (row) => sessions.inbox(row.id).pipe(Effect.orElseSucceed(() => [])),
      )
      const shells = union<Work["shells"][number]>(
        [...local, ...(yield* SubagentOrphans.find(rows, "alive"))],
        [...jobs.map((job) => ({ id: job.id, command: job.title })), ...(yield* SubagentOrphans.watched(rows))],
      )
      return { sessions: rows, running, claimed, shells, queued: queued.flat().filter((item) => !isResult(item)) }
    }),
  }
})
