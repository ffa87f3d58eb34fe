export * as SubagentTrees from "./trees.js"

import type { Session } from "@opencode/schema/session"
import { Effect, Order } from "effect"
import type { Subagent } from "#api/subagent"
import { SubagentFamily } from "../store/family.js"
import { Host } from "../host/host.js"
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

const found = ({ id, parentID, title, location }: Session.Info): Subagent.Found => ({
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

  const isUnfinished = Effect.fnUntraced(function* (root: Session.Info, below: readonly Session.Info[]) {
    if (registry.children(root.id).some((child) => RunTree.busy(registry, child.id))) return true
    const doubtful = below.filter((info) => SubagentRows.lastRun(SubagentRows.of(info)).unfinished)
    return (yield* ledger.rows(doubtful)).some((row) => SubagentRows.lastRun(row).unfinished)
  })

  return {
    /** The trees that have unfinished subagents, by the time of their root, or `all` by their subagents' last activity. */
    trees: Effect.fn("SubagentControl.trees")(function* (
      project: Session.Info["projectID"] | undefined,
      { all, from }: { readonly all?: boolean; readonly from?: Position },
    ) {
      const wanted = yield* Effect.filter(yield* forest(project), ({ root, below }) =>
        all ? Effect.succeed(true) : isUnfinished(root, below),
      )
      const active = (below: readonly Session.Info[]) =>
        below.map((info) => SubagentRows.of(info)).reduce((time, row) => Math.max(time, row.updated, row.idle), 0)
      const trees = wanted
        .map(({ root, below }) => ({
          root,
          below,
          id: root.id,
          time: all ? active(below) : SubagentRows.of(root).created,
        }))
        .filter((tree) => !from || latestFirst(from, tree) < 0)
        .toSorted(latestFirst)
      const last = trees.length > PAGE ? trees[PAGE - 1] : undefined
      return {
        trees: trees.slice(0, PAGE).map(({ root, below }) => ({
          ...found(root),
          tree: { ...RunTree.summary(registry, root.id), cost: SubagentFamily.cost(below) },
        })),
        next: last && ({ id: last.id, time: last.time } satisfies Position),
      }
    }),

    /** The sessions of trees whose ID starts or ends with a text, newest first. The `ses_` can be left out. */
    find: Effect.fn("SubagentControl.find")(function* (text: string) {
      const matches = ({ id }: Session.Info) => id.startsWith(text) || id.startsWith(`ses_${text}`) || id.endsWith(text)
      const all = text === "" ? [] : (yield* forest(undefined)).flatMap(({ root, below }) => [root, ...below])
      const newestFirst = (a: Session.Info, b: Session.Info) =>
        SubagentRows.oldestFirst(SubagentRows.of(b), SubagentRows.of(a))
      return all.filter(matches).toSorted(newestFirst).slice(0, MATCHES).map(found)
    }),
  }
})
