export * as SubagentLedger from "./ledger.js"

import { Context, Effect, Layer } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Database } from "#host/database"
import { SessionObserver } from "../../session/observer.js"
import { RunRegistry } from "../run/registry.js"
import type { RunState } from "../run/state.js"
import { SubagentBacklog } from "./backlog.js"
import { SubagentCatalog } from "./catalog.js"
import { SubagentOwner } from "./owner.js"
import { LedgerPatch } from "./patch.js"
import { SubagentRetry } from "./retry.js"
import { SubagentRows } from "./rows.js"
import { SubagentStorage } from "./storage.js"

const KEPT_RUNS = 100

type Beginning = (row: SubagentRows.Row, run: RunState.Run) => Effect.Effect<void>

export interface Interface extends ReturnType<typeof SubagentRows.make>, ReturnType<typeof SubagentCatalog.make> {
  /** Merges fields into a child's ledger, now or as soon as the store takes them. A null removes a field. */
  readonly note: (sessionID: string, fields: LedgerPatch.Of<SubagentRows.Ledger>) => Effect.Effect<void>
  /** The listener is called as each run of a child begins, with the row as it was before. */
  readonly onBegin: (listener: Beginning) => void
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentLedger") {}

/** What the ledger keeps of the end of a run. */
export const ended = ({ ending, at, run }: RunState.Result): SubagentRows.RunRecord => ({
  ending,
  endedAt: at,
  model: run?.model,
  declinedAt: ending.cause === "rejected" ? at : undefined,
  rejected: ending.cause === "rejected" ? run?.rejected : undefined,
  failedTools: run?.failedTools.length ? run.failedTools : undefined,
})

/** A claim that the server's own end leaves behind keeps its owner, by which a later server knows that it is dead. */
export const released = ({ last }: RunState.Info): boolean => last !== undefined && last.ending.reason !== "crash"

/** Records what must outlive this process: who runs a child, how it was launched, and how its runs ended. */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const observer = yield* SessionObserver.Service
    const registry = yield* RunRegistry.Service
    const database = yield* Database.Service
    const storage = SubagentStorage.make(database.db.$client)
    const rows = SubagentRows.make(database.db.$client)
    const self = yield* Effect.cached(SubagentOwner.self)
    const write = yield* SubagentBacklog.make((sessionID, fields: object) =>
      storage.merge(sessionID, SubagentRows.ledgerKey(sessionID), fields),
    )
    /** What this process has written for each child since its run began. To write that again would change nothing. */
    const written = new Map<string, unknown>()
    const beginnings: Beginning[] = []

    const note: Interface["note"] = (sessionID, fields) =>
      Effect.suspend(() => {
        const before = written.get(sessionID)
        if (before === undefined) return write(sessionID, fields)
        if (LedgerPatch.repeats(before, fields)) return Effect.void
        written.set(sessionID, LedgerPatch.combine(before, fields))
        return write(sessionID, fields)
      })

    registry.on(
      "began",
      Effect.fnUntraced(function* ({ run }, { id }) {
        const owner = yield* self
        const row = yield* SubagentRetry.persist(rows.get(id))
        if (!row) return
        const earlier = SubagentRows.runs(row)
        const { launch } = row.ledger
        const launched =
          launch && launch.at >= Math.max(SubagentRows.idleBefore(row, run.id), earlier.at(-1)?.startedAt ?? 0)
        const expired = earlier.slice(0, 1 - KEPT_RUNS).map((each) => [each.startedAt, null])
        const noticeID = registry.get(id)?.task?.noticeID
        // A child with no model of its own has a parent with none, so both get the default. `chose` corrects a miss.
        const model = row.chosenModel ?? registry.get(row.parent_id)?.run?.model
        written.set(id, {})
        yield* note(id, {
          owner: { ticks: null, ...owner },
          last: run.id,
          background: noticeID ? true : undefined,
          undelivered: { [run.id]: { id: noticeID } },
          runs: {
            ...Object.fromEntries(expired),
            [run.id]: { model, ...(launched && { toolCallID: launch.toolCallID }) },
          },
        })
        for (const listener of beginnings) yield* listener(row, run)
      }),
    )

    // opencode stores no step until the model answers, so a crash in a request that hangs would leave no trace of it.
    const choice = (run: RunState.Run) => ({ runs: { [run.id]: { model: run.model } } })
    registry.on(
      "chose",
      ({ run }, { id }) => note(id, choice(run)),
      ({ run }, { id }) => registry.handling(id) || !LedgerPatch.repeats(written.get(id), choice(run)),
    )

    // The last launch decides whether a run from outside wakes the parent. The ID lets a recovery repeat the notice.
    registry.on("backgrounded", ({ noticeID }, { id, run }) =>
      note(id, { background: true, undelivered: run && { [run.id]: { id: noticeID } } }),
    )

    registry.on(
      "rested",
      Effect.fnUntraced(function* (_, info) {
        if (released(info)) yield* note(info.id, { owner: null })
        written.delete(info.id)
      }),
    )

    yield* observer.each({ "session.deleted": ({ data }) => storage.clear(`${data.sessionID}/`) })
    yield* SessionObserver.guard(() => storage.sweep)

    return Service.of({
      ...rows,
      ...SubagentCatalog.make(database.db.$client),
      note,
      onBegin: (listener) => void beginnings.push(listener),
    })
  }),
)

export const node = makeGlobalNode({
  service: Service,
  layer,
  deps: [SessionObserver.node, Database.node, RunRegistry.node],
})
