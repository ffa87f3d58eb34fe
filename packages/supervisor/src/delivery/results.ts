export * as SubagentResults from "./results.js"

import type { Session } from "@opencode/schema/session"
import { Effect } from "effect"
import { Changes } from "../changes/changes.js"
import { ChangesContent } from "../changes/content.js"
import { Host } from "../host/host.js"
import { SubagentHistory } from "../read/history.js"
import { SubagentOverflow } from "../read/overflow.js"
import { RunRegistry } from "../run/registry.js"
import type { RunState } from "../run/state.js"
import { RunTree } from "../run/tree.js"
import { SubagentDraft } from "../store/draft.js"
import { SubagentFamily } from "../store/family.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import type { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"
import { SubagentAdvice } from "./advice.js"
import { SubagentNotice } from "./notice.js"
import { SubagentOutcome } from "./outcome.js"
import { SubagentReplaced } from "./replaced.js"

type Result = SubagentOutcome.Facts["result"]

/** The steps whose messages give the result, or all of the last run. */
type Steps = RunState.Run["steps"] | "all"

/** Makes the function that reads what a run did, and has outcome.ts word it. It outlasts a store that is down. */
export const make = Effect.gen(function* () {
  const { session: sessions } = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const family = yield* SubagentFamily.Service
  const ledger = yield* SubagentLedger.Service
  const drafts = yield* SubagentDraft.Service
  const changes = yield* Changes.Service

  const read = (row: SubagentRows.Row, steps: RunState.Run["steps"], hidden: RunState.Run["hidden"]) =>
    drafts
      .attach(
        row.id,
        Effect.map(SubagentHistory.lastRun(sessions, row, steps), (found) => ({
          messages: SubagentHistory.joined(hidden, found),
        })),
      )
      .pipe(
        Effect.map(({ drafted }) => drafted),
        Effect.catch((error) => Effect.as(Effect.logWarning("could not read a subagent's run", error), undefined)),
      )

  const describe = Effect.fnUntraced(function* (
    row: SubagentRows.Row,
    parentID: Session.ID,
    result: Result,
    steps: Steps,
    tree?: readonly Session.Info[],
  ) {
    const messages = steps ? yield* read(row, steps === "all" ? undefined : steps, result.run?.hidden) : []
    const jobs = (registry.get(row.id)?.jobs ?? []).map((job) => `${job.type} ${SubagentText.quote(job.title, 200)}`)
    const children = registry.children(row.id).filter((child) => RunTree.busy(registry, child.id))
    const { reason, cause } = result.ending
    const runID = steps === "all" ? row.ledger.last : result.run?.id
    const [own, parent] = yield* Effect.forEach([row.id, parentID], (id) =>
      Effect.map(family.get(id), (node) => node?.location.directory),
    )
    const { worktree } = row.ledger
    const isolated = own && worktree?.directory && ChangesContent.within(worktree.directory, own) !== undefined
    return SubagentOutcome.describe({
      directory: own === parent || isolated ? undefined : own,
      parentModel: reason === "failed" ? yield* SubagentHistory.lastModel(sessions, parentID) : undefined,
      before: cause === "overflow" ? ((yield* SubagentOverflow.find(sessions, row.id)) ?? null) : undefined,
      messages,
      replaced: yield* Effect.orElseSucceed(SubagentReplaced.before(sessions, row, runID, Boolean(steps)), () => []),
      result,
      changes: yield* Effect.orElseSucceed(changes.list(row.id, undefined, tree), () => undefined),
      background: [...jobs, ...children.map((child) => `subagent ${child.id}`)],
      tools: SubagentAdvice.toolsOf(registry.get(parentID)),
    })
  })

  /** For a run that was seen here, the tree spares most queries. It is done without if a relative's row is damaged. */
  const find = Effect.fnUntraced(function* (childID: Session.ID, { run }: Result) {
    const tree = Effect.flatMap(family.get(childID), (node) => (node ? family.members(node.rootID) : Effect.undefined))
    const members = run && (yield* SubagentRetry.orDamaged(tree, undefined))
    const info = members?.get(childID)
    if (!members || !info) return { row: yield* ledger.get(childID) }
    return { tree: [...members.values()], row: (yield* ledger.rows([info]))[0] }
  })

  return Effect.fnUntraced(function* (
    childID: Session.ID,
    parentID: Session.ID,
    result: Result,
    steps: Steps = result.run?.steps,
  ) {
    const { row, tree } = yield* SubagentRetry.persist(find(childID, result))
    const bare = (messages?: []) => SubagentOutcome.describe({ messages, result, background: [], tools: [] })
    if (!row) return { notice: bare([]), about: { parentID, childID, agent: "subagent", description: "subagent" } }
    // After a bug in reading the run, the parent still learns how it ended, and that the rest is missing.
    const described = SubagentRetry.persist(describe(row, parentID, result, steps, tree))
    const notice = yield* Effect.catchDefect(described, (defect) =>
      Effect.as(Effect.logError("could not word a subagent's result", defect), bare()),
    )
    return { notice, about: SubagentNotice.about(row, parentID) }
  })
})
