export * as SubagentRead from "./read.js"

import { Effect } from "effect"
import type { Session } from "@opencode/schema/session"
import { Host } from "../host/host.js"
import type { Subagent } from "#api/subagent"
import { Changes } from "../changes/changes.js"
import { SubagentChanges } from "../read/changes.js"
import { SubagentOverflow } from "../read/overflow.js"
import { SubagentReader } from "../read/reader.js"
import { SubagentRecover } from "../read/recover.js"
import { SubagentStatus } from "../read/status.js"
import { RunRegistry } from "../run/registry.js"
import { RunTree } from "../run/tree.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentOrphans } from "../store/orphans.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentTimings } from "../store/timings.js"
import { SubagentAccess } from "./access.js"
import type { Actor } from "./actor.js"

type Options<Name extends keyof SubagentReader.Reader> = Parameters<SubagentReader.Reader[Name]>[1]

/** The operations that read. Each checks access once, and returns functions that then give the pages. */
export const make = Effect.gen(function* () {
  const { session: sessions } = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const status = yield* SubagentStatus.make
  const reader = yield* SubagentReader.make
  const recover = yield* SubagentRecover.make
  const access = yield* SubagentAccess.make
  const timings = yield* SubagentTimings.Service
  const changes = yield* Changes.Service

  const filesOf = Effect.fnUntraced(function* (row: SubagentRows.Row, { state }: Subagent.Status) {
    const { stretch, stretchUntil } = row.ledger
    // The ledger of a child that runs is its owner's to write.
    const rests = state === "idle" && !registry.get(row.id) && !row.ledger.owner
    if (stretch && rests && stretchUntil === row.busy) return stretch.files
    const read = SubagentChanges.ofHistory(sessions, row, registry.get(row.id)?.run)
    const { last, files } = yield* Effect.mapError(read, SubagentAccess.unreadable(row.id))
    if (last && rests) ledger.note(row.id, { stretch: { last, files }, stretchUntil: row.busy })
    return files
  })

  return {
    /** One subagent's record and transcript. */
    read: Effect.fn("SubagentControl.read")(function* (actor: Actor, id: string) {
      const row = yield* access.readable(actor, id)
      yield* SubagentOrphans.forgetEnded(ledger, [row])
      const sessionID = row.id
      return {
        sessionID,
        status: Effect.gen(function* () {
          const inbox = yield* sessions.inbox(sessionID).pipe(Effect.mapError(SubagentAccess.unreadable(sessionID)))
          const current = yield* ledger.get(sessionID)
          const [record] = current ? yield* status.of([current]) : []
          if (!current || !record) return yield* SubagentAccess.deleted(sessionID)
          const logged = yield* Effect.orElseSucceed(changes.steps(sessionID), () => [])
          const byCommands = logged
            .filter((step) => step.sessionID === sessionID && step.edit.shell)
            .map(({ edit }) => edit.path)
          const files = SubagentChanges.fields([...(yield* filesOf(current, record)), ...byCommands])
          const overflowed = record.ending?.cause === "overflow"
          const before = overflowed ? ((yield* SubagentOverflow.find(sessions, sessionID)) ?? null) : undefined
          return { record: { ...record, ...files, pendingInbox: inbox.length }, inbox, before }
        }),
        messages: (options: Options<"messages">) => reader.messages(sessionID, options),
        context: (options: Options<"context">) => reader.context(sessionID, options),
        recover: recover(sessionID),
      }
    }),

    /** The tool calls and runs of a subagent. An agent can also read its own, and any other actor those of a root. */
    timeline: Effect.fn("SubagentControl.timeline")(function* (actor: Actor, id: string) {
      yield* timings.collect
      const own = actor.call?.sessionID === id ? actor.call : undefined
      if (own) yield* access.permit(actor, "subagent_read", own.agent)
      const any = actor.call ? undefined : yield* ledger.get(id)
      const sessionID = own?.sessionID ?? any?.id ?? (yield* access.readable(actor, id)).id
      const children = yield* access.onlyReadable(actor, yield* ledger.children(sessionID))
      return { sessionID, page: (options: Options<"timeline">) => reader.timeline(sessionID, options, children) }
    }),

    /** The descendants of a session that the actor may read, oldest first, and the way to the records of some of them. */
    list: Effect.fn("SubagentControl.list")(function* (actor: Actor, sessionID: Session.ID) {
      const all = yield* ledger.descendants(sessionID)
      const rows = yield* access.onlyReadable(actor, all)
      const unfinished = (row: SubagentRows.Row) =>
        RunTree.state(registry, registry.get(row.id)) !== undefined || SubagentRows.lastRun(row).unfinished
      // They are read again, since an ask may have been open for long. One that has been deleted meanwhile is left out.
      const records = Effect.fnUntraced(function* (shown: readonly SubagentRows.Row[]) {
        const found = new Map((yield* ledger.some(shown.map((row) => row.id))).map((row) => [row.id, row]))
        return yield* status.of(
          shown.flatMap((row) => found.get(row.id) ?? []),
          all,
        )
      })
      return { rows, hidden: all.length - rows.length, unfinished, records }
    }),
  }
})
