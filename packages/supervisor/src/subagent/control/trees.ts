export * as SubagentTrees from "./trees.js"

import { Effect, Order } from "effect"
import type { Subagent } from "#api/subagent"
import { SessionLineage } from "../../session/lineage.js"
import { RunRegistry } from "../run/registry.js"
import { RunTree } from "../run/tree.js"
import type { SubagentCatalog } from "../store/catalog.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"

const PAGE = 50
const MATCHES = 10

/** The last root of a page, with the time by which it was sorted. */
export interface Position {
  readonly id: string
  readonly time: number
}

const found = (entry: SubagentCatalog.Entry): Subagent.Found => ({
  sessionID: entry.id,
  ...(entry.parent_id && { parentID: entry.parent_id }),
  ...(entry.title && { title: SubagentText.excerpt(entry.title, 200) }),
  directory: entry.directory,
})

const latestFirst = (a: Position, b: Position) => b.time - a.time || Order.String(b.id, a.id)

/** The readings that reach beyond one tree. No agent has them, so they take no actor. */
export const make = Effect.gen(function* () {
  const lineage = yield* SessionLineage.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service

  /** The trees that have unfinished subagents, with the time of their root. Unlike their activity, that holds still. */
  const unfinished = Effect.fnUntraced(function* (projectID: string | undefined) {
    const roots = yield* ledger.roots(projectID)
    const claims = (yield* ledger.some(yield* ledger.claimed)).filter((row) => SubagentRows.lastRun(row).unfinished)
    const claimed = new Set<unknown>()
    for (const row of claims) claimed.add((yield* lineage.get(row.id))?.rootSessionID)
    return roots
      .filter(({ id }) => claimed.has(id) || registry.children(id).some((child) => RunTree.busy(registry, child.id)))
      .map((root) => ({ ...root, time: root.time_created }))
  })

  /** Every tree, with the time at which its subagents were last active. */
  const byActivity = Effect.fnUntraced(function* (projectID: string | undefined) {
    const roots = yield* ledger.roots(projectID)
    const times = new Map((yield* ledger.activeBelow(roots.map(({ id }) => id))).map(({ id, time }) => [id, time]))
    return roots.map((root) => ({ ...root, time: times.get(root.id) ?? 0 }))
  })

  return {
    trees: Effect.fn("SubagentControl.trees")(function* (
      projectID: string | undefined,
      { all, from }: { readonly all?: boolean; readonly from?: Position },
    ) {
      const roots = (yield* (all ? byActivity : unfinished)(projectID))
        .filter((root) => !from || latestFirst(from, root) < 0)
        .toSorted(latestFirst)
      const last = roots.length > PAGE ? roots[PAGE - 1] : undefined
      const page = roots.slice(0, PAGE)
      const rows = yield* ledger.some(page.map((root) => root.id))
      const costs = new Map<string, number | undefined>(rows.map((row) => [row.id, row.below?.cost]))
      return {
        trees: page.map((root) => ({
          ...found(root),
          tree: { ...RunTree.summary(registry, root.id), cost: costs.get(root.id) ?? 0 },
        })),
        next: last && ({ id: last.id, time: last.time } satisfies Position),
      }
    }),

    find: Effect.fn("SubagentControl.find")(function* (id: string) {
      return id === "" ? [] : (yield* ledger.matching(id, MATCHES)).map(found)
    }),
  }
})
