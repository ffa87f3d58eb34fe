export * as SubagentTrees from "./trees.js"

import type { Session } from "@opencode/schema/session"
import { Effect, Order } from "effect"
import type { Subagent } from "#api/subagent"
import { SubagentFamily } from "../store/family.js"
import { Host } from "../host/host.js"
import { SubagentStatus } from "../read/status.js"
import { RunRegistry } from "../run/registry.js"
import { RunTree } from "../run/tree.js"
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

/** Which subagents count beside the unfinished ones. */
export interface Filter {
  readonly all?: boolean
  readonly unresolved?: boolean
  /** Those that were active at or after this time, in epoch milliseconds. */
  readonly since?: number
}

const named = ({ id, parentID, title, location }: Session.Info): Subagent.Found => ({
  sessionID: id,
  ...(parentID && { parentID }),
  ...(title && { title: SubagentText.excerpt(title, 200) }),
  directory: location.directory,
})

const latestFirst = (a: Position, b: Position) => b.time - a.time || Order.String(b.id, a.id)

/** The readings that reach beyond one tree. No agent has them, so they take no actor. */
export const make = Effect.gen(function* () {
  const { session: sessions } = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const status = yield* SubagentStatus.make

  /** The roots that have a child, of one project or of all, each with its descendants. */
  const forest = (project: Session.Info["projectID"] | undefined) =>
    Effect.map(sessions.list({ project }), (all) => {
      const children = Map.groupBy(all, (info) => info.parentID)
      const below = (id: Session.ID): Session.Info[] =>
        (children.get(id) ?? []).flatMap((each) => [each, ...below(each.id)])
      return all
        .filter(({ id, parentID }) => !parentID && children.has(id))
        .map((root) => ({ root, below: below(root.id) }))
    })

  const isBusy = ({ id }: Session.Info) => RunTree.busy(registry, id)

  const lastActive = (info: Session.Info) => Math.max(SubagentRows.of(info).updated, SubagentRows.of(info).idle)

  /** Those of a tree's subagents that it is listed for. */
  const chosen = Effect.fnUntraced(function* (below: readonly Session.Info[], filter: Filter, troubled: Set<string>) {
    const recent = (info: Session.Info) => lastActive(info) >= (filter.all ? 0 : (filter.since ?? Infinity))
    const doubtful = (info: Session.Info) =>
      troubled.has(info.id) || SubagentRows.lastRun(SubagentRows.of(info)).unfinished
    const sure = new Set(below.filter((info) => recent(info) || isBusy(info)))
    const unsure = below.filter((info) => !sure.has(info) && doubtful(info))
    // Most trees are long over, and cost no reading.
    const records = unsure.length > 0 ? yield* status.of(yield* ledger.rows(unsure), below) : []
    const open = records.filter(
      (each) => each.state !== "idle" || (filter.unresolved && (each.unresolved || each.orphanedShells)),
    )
    const ids = new Set(open.map(({ sessionID }) => sessionID))
    return below.filter((info) => sure.has(info) || ids.has(info.id))
  })

  return {
    /** The trees that pass a filter, by the time of their root, or with `all` or `since` by their last activity. */
    trees: Effect.fn("SubagentControl.trees")(function* (
      project: Session.Info["projectID"] | undefined,
      filter: Filter,
      from?: Position,
    ) {
      const troubled = filter.unresolved ? yield* ledger.troubled : new Set<string>()
      const byActivity = filter.all || filter.since !== undefined
      const found = yield* Effect.forEach(yield* forest(project), ({ root, below }) =>
        Effect.map(chosen(below, filter, troubled), (listed) => ({
          root,
          below,
          listed,
          id: root.id,
          time: byActivity ? below.map(lastActive).reduce((a, b) => Math.max(a, b), 0) : SubagentRows.of(root).created,
        })),
      )
      const trees = found
        .filter((tree) => tree.listed.length > 0 && (!from || latestFirst(from, tree) < 0))
        .toSorted(latestFirst)
      const last = trees.length > PAGE ? trees[PAGE - 1] : undefined
      const withRecords = filter.unresolved || filter.since !== undefined
      const page = yield* Effect.forEach(
        trees.slice(0, PAGE),
        Effect.fnUntraced(function* ({ root, below, listed }) {
          const tree = { ...RunTree.summary(registry, root.id), cost: SubagentFamily.cost(below) }
          const sessions = withRecords ? yield* status.of(yield* ledger.rows(listed), below) : undefined
          return { ...named(root), tree, sessions }
        }),
      )
      return { trees: page, next: last && ({ id: last.id, time: last.time } satisfies Position) }
    }),

    /** The sessions of trees whose ID starts or ends with a text, newest first. The `ses_` can be left out. */
    find: Effect.fn("SubagentControl.find")(function* (text: string) {
      const matches = ({ id }: Session.Info) => id.startsWith(text) || id.startsWith(`ses_${text}`) || id.endsWith(text)
      const all = text === "" ? [] : (yield* forest(undefined)).flatMap(({ root, below }) => [root, ...below])
      const newestFirst = (a: Session.Info, b: Session.Info) =>
        SubagentRows.oldestFirst(SubagentRows.of(b), SubagentRows.of(a))
      return all.filter(matches).toSorted(newestFirst).slice(0, MATCHES).map(named)
    }),
  }
})
