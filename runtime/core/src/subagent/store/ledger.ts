export * as SubagentLedger from "./ledger.js"

import { Context, Effect, Layer } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { Database } from "#host/database"
import { SessionObserver } from "../../session/observer.js"
import { RunRegistry } from "../run/registry.js"
import type { RunState } from "../run/state.js"
import { SubagentBacklog } from "./backlog.js"
import { SubagentCatalog } from "./catalog.js"
import { SubagentOwner } from "./owner.js"
import { SubagentRetry } from "./retry.js"
import { SubagentRows } from "./rows.js"
import { SubagentStorage } from "./storage.js"

const KEPT_RUNS = 100

type Patch<A> = A extends readonly unknown[]
  ? A
  : A extends object
    ? { readonly [K in keyof A]?: Patch<A[K]> | null }
    : A

export interface Interface extends ReturnType<typeof SubagentRows.make>, ReturnType<typeof SubagentCatalog.make> {
  /** Merges fields into a child's ledger, now or as soon as the store takes them. A null removes a field. */
  readonly note: (sessionID: string, fields: Patch<SubagentRows.Ledger>) => Effect.Effect<void>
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

/** Records what must outlive this process: who runs a child, how it was launched, and how its runs ended. */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const registry = yield* RunRegistry.Service
    const database = yield* Database.Service
    const storage = SubagentStorage.make(database.db.$client)
    const rows = SubagentRows.make(database.db.$client)
    const owner = yield* SubagentOwner.self
    const note: Interface["note"] = yield* SubagentBacklog.make((sessionID, fields: object) =>
      storage.merge(sessionID, SubagentRows.ledgerKey(sessionID), fields),
    )

    registry.on(
      "began",
      Effect.fnUntraced(function* ({ run }, { id }) {
        const row = yield* SubagentRetry.persist(rows.get(id))
        if (!row) return
        const earlier = SubagentRows.runs(row)
        const { launch } = row.ledger
        const launched =
          launch && launch.at >= Math.max(SubagentRows.idleBefore(row, run.id), earlier.at(-1)?.startedAt ?? 0)
        const expired = earlier.slice(0, 1 - KEPT_RUNS).map((each) => [each.startedAt, null])
        yield* note(id, {
          owner: { ticks: null, ...owner },
          last: run.id,
          undelivered: { [run.id]: { id: registry.get(id)?.task?.noticeID } },
          runs: { ...Object.fromEntries(expired), [run.id]: launched ? { toolCallID: launch.toolCallID } : {} },
        })
      }),
    )

    // opencode stores no step until the model answers, so a crash in a request that hangs would leave no trace of it.
    registry.on("chose", ({ run }, { id }) => note(id, { runs: { [run.id]: { model: run.model } } }))

    // The last launch decides whether a run from outside wakes the parent. The ID lets a recovery repeat the notice.
    registry.on("backgrounded", ({ noticeID }, { id, run }) =>
      note(id, { background: true, undelivered: run && { [run.id]: { id: noticeID } } }),
    )

    // A claim that the server's own end leaves behind keeps its owner, by which a later server knows that it is dead.
    registry.on("rested", (_, info) =>
      info.last && info.last.ending.reason !== "crash" ? note(info.id, { owner: null }) : Effect.void,
    )

    yield* SessionObserver.on(bus, "session.deleted", (event) => storage.clear(`${event.data.sessionID}/`))
    yield* SessionObserver.guard(() => storage.sweep)

    return Service.of({ ...rows, ...SubagentCatalog.make(database.db.$client), note })
  }),
)

export const node = makeGlobalNode({ service: Service, layer, deps: [Bus.node, Database.node, RunRegistry.node] })
