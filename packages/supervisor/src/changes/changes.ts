export * as Changes from "./changes.js"

import path from "node:path"
import type { Session } from "@opencode/schema/session"
import { Context, DateTime, Effect, FiberSet, Layer } from "effect"
import type { Subagent } from "#api/subagent"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentFamily } from "../store/family.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentStorage } from "../store/storage.js"
import { ChangesDiff } from "./diff.js"
import { attempt, type ChangesError } from "./error.js"
import { ChangesFence } from "./fence.js"
import { ChangesHandover } from "./handover.js"
import { ChangesLocks } from "./locks.js"
import { ChangesLog } from "./log.js"
import type { Change } from "./merge.js"
import { ChangesModes } from "./modes.js"
import { ChangesMove, type Step } from "./move.js"
import { ChangesNotice } from "./notice.js"
import { ChangesPlan } from "./plan.js"
import { ChangesReport } from "./report.js"
import { ChangesTrees } from "./trees.js"
import { ChangesWatch } from "./watch.js"
import { ChangesWorktree } from "./worktree.js"

interface Diff {
  readonly binary: boolean
  /** Chooses the paths whose lines are left out. */
  readonly withhold?: (paths: readonly string[]) => Effect.Effect<readonly string[]>
}

/** All descendants of a root. */
type Tree = readonly Session.Info[]

const sum = (files: readonly Subagent.ChangedFile[], key: "added" | "removed") =>
  files.reduce((total, file) => total + file[key], 0)

const isPartial = (logs: ReadonlyMap<string, ChangesLog.Log>) => [...logs.values()].some((log) => log.partial)

const hasWorktree = (row: SubagentRows.Row) => row.ledger.worktree !== undefined

const make = Effect.gen(function* () {
  const host = yield* Host.Service
  const family = yield* SubagentFamily.Service
  const ledger = yield* SubagentLedger.Service
  const registry = yield* RunRegistry.Service
  const observer = yield* SessionObserver.Service
  const tell = yield* ChangesNotice.teller
  const fork = yield* FiberSet.makeRuntime()
  const locked = yield* ChangesLocks.make
  const logs = yield* ChangesLog.make(
    yield* SubagentStorage.make,
    path.join(ChangesTrees.dataFolder(), "subagent-changes"),
    (sessionID) => Effect.map(family.ancestors(sessionID), (ids) => ids.slice(0, -1)),
  )
  const filesOf = ChangesReport.lister(logs)
  const mover = ChangesMove.make(logs, locked)
  const watch = yield* ChangesWatch.make(logs, locked, (sessionID) => refresh(sessionID, logs.recent))
  const building = new Set<string>()

  /** These changes, as edits that are only in a worktree. */
  const pendingIn = (
    { origin, directory }: ChangesLog.Worktree,
    changes: ReadonlyMap<string, Change>,
  ): ChangesLog.NewEdit[] => {
    const at = watch.now()
    return [...changes].map(([path, change]) => ({
      ...change,
      root: origin,
      path,
      at,
      out: "worktree",
      folders: ChangesModes.foldersNow(path, origin, directory),
    }))
  }

  /** Logs what has changed in a child's worktree since the last time, whoever changed it. */
  const readWorktree = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const { worktree, edits, partial: was } = yield* logs.get(sessionID)
    if (!worktree) return
    const below = yield* Effect.forEach(yield* family.below(sessionID), (each) => logs.get(each.id))
    const theirs = below.flatMap((log) => log.edits).filter((edit) => edit.root === worktree.directory)
    const written = new Set([...worktree.written, ...theirs.map((edit) => edit.path)])
    const { tree, changes, converted, partial } = yield* locked(
      [worktree.directory],
      attempt(() => ChangesWorktree.since(worktree, written, edits)),
    )
    if (tree === worktree.tree && partial === was && changes.size === 0) return
    yield* logs.add(sessionID, pendingIn(worktree, changes), (log) => ({
      ...log,
      partial,
      worktree: log.worktree && { ...log.worktree, tree, converted },
    }))
  })

  /** Brings a child's log and its status record up to date, and gives the log. */
  const refresh = (sessionID: string, read = logs.get): Effect.Effect<ChangesLog.Log, ChangesError> =>
    locked(
      [sessionID],
      Effect.gen(function* () {
        const stored = yield* read(sessionID)
        if (stored.worktree) yield* readWorktree(sessionID as Session.ID)
        const log = stored.worktree ? yield* logs.get(sessionID) : stored
        if (log.edits.length === 0 && !log.worktree) return log
        const files = yield* filesOf(ChangesReport.ofLastUndo(sessionID, ChangesReport.shown(sessionID, log)))
        const changes = { files: files.length, added: sum(files, "added"), removed: sum(files, "removed") }
        const hidden = log.worktree && log.partial
        const applied = files.length > 0 && !hidden && !files.some((file) => file.pending)
        const totals = {
          changes: files.length > 0 || hidden ? { ...changes, undone: log.undone ?? null } : null,
          worktree: log.worktree && { directory: log.worktree.directory, applied },
        }
        const mayWait = !log.worktree && registry.get(sessionID)?.run && log.edits.length % ChangesWatch.SAVE_EVERY > 0
        if (mayWait) ledger.along(sessionID, totals)
        else yield* ledger.save(sessionID, totals)
        return log
      }),
    )

  /** Who has the worktree that a session works in: it or its nearest ancestor. */
  const isolatedBy = Effect.fnUntraced(function* (sessionID: string) {
    for (const id of [sessionID, ...(yield* family.ancestors(sessionID))].slice(0, -1))
      if ((yield* ledger.read(id)).worktree) return id
    return undefined
  })

  /** Who has the worktree that a session's changes go into. */
  const isolatedAbove = (sessionID: string) =>
    Effect.flatMap(family.get(sessionID), (node) => (node?.parentID ? isolatedBy(node.parentID) : Effect.undefined))

  const worktreeOf = Effect.fnUntraced(function* (sessionID: string) {
    const owner = yield* isolatedBy(sessionID)
    return owner ? (yield* logs.get(owner)).worktree : undefined
  })

  /** The logs of a child and its descendants. Those who work inside a worktree are in that worktree's log already. */
  const subtree = Effect.fnUntraced(function* (sessionID: Session.ID, tree?: Tree) {
    const below = tree ?? (yield* family.below(sessionID))
    const found = new Map<string, ChangesLog.Log>()
    const ids = [sessionID]
    for (const id of ids) {
      yield* watch.settled(id)
      const stored = yield* logs.get(id)
      const log = stored.worktree ? yield* refresh(id) : stored
      found.set(id, log)
      if (!log.worktree) for (const each of below) if (each.parentID === id) ids.push(each.id)
    }
    return found
  })

  /** What a descendant has only in its own worktree is not this child's to show or to apply. */
  const ownedBy = (sessionID: string) => (step: Step) => step.sessionID === sessionID || step.edit.out !== "worktree"

  /** For each of these files, the siblings that have changed it too. */
  const siblingsOn = Effect.fnUntraced(function* (sessionID: string, paths: ReadonlySet<string>, tree?: Tree) {
    const parentID = (yield* family.get(sessionID))?.parentID
    const all = tree ?? (parentID ? yield* host.session.list({ parentID }) : [])
    const found: { readonly row: SubagentRows.Row; readonly path: string }[] = []
    for (const info of all.filter((each) => each.parentID === parentID && each.id !== sessionID))
      for (const { path, out } of (yield* tree ? logs.recent(info.id) : logs.get(info.id)).edits)
        if (paths.has(path) && (!out || out === "worktree")) found.push({ row: SubagentRows.of(info), path })
    found.sort((a, b) => SubagentRows.oldestFirst(a.row, b.row))
    return Map.groupBy(found, ({ path }) => path)
  })

  /** Each of many siblings has a result. So a result gives the `tree` that it has at hand, and no sibling is read again. */
  const list = Effect.fnUntraced(function* (sessionID: Session.ID, diff?: Diff, tree?: Tree) {
    const all = yield* subtree(sessionID, tree)
    const shown = [...all].flatMap(([id, log]) => ChangesReport.shown(id, log)).filter(ownedBy(sessionID))
    const steps = ChangesReport.ofLastUndo(sessionID, shown)
    const described = diff && (yield* ChangesReport.describe(logs, steps))
    const files = described?.files ?? (yield* filesOf(steps))
    const paths = new Set(files.map((file) => file.path))
    const shared = paths.size > 0 ? yield* siblingsOn(sessionID, paths, tree) : undefined
    const also = (path: string) => [...new Set(shared?.get(path)?.map(({ row }) => row.id))]
    const withheld = diff?.withhold ? yield* diff.withhold([...paths]) : []
    for (const path of withheld) described?.changes.delete(path)
    return {
      files: files.map((file) => (shared?.has(file.path) ? { ...file, also: also(file.path) } : file)),
      ...(described && { diff: yield* attempt(() => ChangesDiff.patch(described.changes, diff)) }),
      ...(isPartial(all) && { partial: true }),
      ...(withheld.length > 0 && { withheld }),
    } satisfies Subagent.Changes & { withheld?: readonly string[] }
  })

  const refreshAll = (sessionIDs: readonly string[]) =>
    Effect.forEach(new Set(sessionIDs), (id) => SessionObserver.guard(() => refresh(id)), { discard: true })

  const moveOf = (sessionID: string, steps: readonly Step[], applies?: boolean) =>
    Effect.map(family.read(sessionID), (info): ChangesMove.Move => {
      return { sessionID, steps, applies, since: info ? DateTime.toEpochMillis(info.time.created) : Infinity }
    })

  /** A fork and its source each have a record of what was done in their worktree. These are the other's steps. */
  const twins = Effect.fnUntraced(function* (sessionID: string, steps: readonly Step[]) {
    const movers = (yield* ledger.some([...new Set(steps.map((step) => step.sessionID))])).filter(hasWorktree)
    const rootID = movers.length > 0 ? (yield* family.get(sessionID))?.rootID : undefined
    if (!rootID) return []
    const ids = new Set<string>(movers.map(({ id }) => id))
    const moved = steps.filter((step) => ids.has(step.sessionID))
    const found: Step[] = []
    for (const { id, ledger: own } of (yield* ledger.descendants(rootID)).filter(hasWorktree)) {
      if (ids.has(id)) continue
      // With another worktree it shares only the edits that a fork has copied, and those keep their times.
      const shares = movers.some((each) => each.ledger.worktree?.directory === own.worktree?.directory)
      const keyOf = ({ edit }: Step) => [shares || edit.at, edit.from, edit.to, !edit.out, edit.path].join(" ")
      const left = Map.groupBy(moved, keyOf)
      for (const step of ChangesReport.stepsOf(id, yield* logs.get(id))) {
        const twin = left.get(keyOf(step))?.pop()
        if (twin) found.push({ ...step, out: twin.out })
      }
    }
    return found
  })

  /** Those of these steps that are to be taken again, unless another subagent has changed their file since. */
  const lapsed = Effect.fnUntraced(function* (steps: readonly Step[]) {
    const found = yield* mover.lapsed(steps)
    const rootID = found[0] && (yield* family.get(found[0].sessionID))?.rootID
    if (!rootID) return found
    const own = new Set(found.map(({ sessionID }) => sessionID))
    const others = (yield* family.below(rootID)).filter(({ id }) => !own.has(id))
    const edits = (yield* Effect.forEach(others, ({ id }) => logs.get(id))).flatMap((log) => log.edits)
    const theirs = Map.groupBy(
      edits.filter(({ out }) => !out),
      ChangesLog.fileOf,
    )
    const cameAt = ({ moved, at }: ChangesLog.Edit) => moved?.at(-1) ?? at
    return [...Map.groupBy(found, ({ edit }) => ChangesLog.fileOf(edit))].flatMap(([file, some]) => {
      const last = some.reduce((latest, { edit }) => Math.max(latest, cameAt(edit)), 0)
      return theirs.get(file)?.some((edit) => cameAt(edit) > last) ? [] : some
    })
  })

  const forget = (sessionIDs: Iterable<string>) => Effect.flatMap(ChangesHandover.all(logs, sessionIDs), refreshAll)

  yield* observer.each({
    "session.deleted": ({ data: { sessionID } }) => {
      building.delete(sessionID)
      return Effect.andThen(watch.settled(sessionID), forget([sessionID]))
    },
  })

  // Another store may share the folder, and its server finishes what is its own.
  const recover = Effect.fnUntraced(function* (sessionID: string) {
    const row = yield* ledger.get(sessionID)
    if (!row) return
    const writes = yield* mover.recover(sessionID)
    const marks = writes.flatMap((write) => write.marks)
    yield* refreshAll(marks.map((each) => each.sessionID))
    const [kind, act] = marks[0]?.out ? ["undone", "undo"] : ["applied", "apply"]
    const files = writes.filter(({ from, to }) => from.id !== to.id).map(({ file }) => file)
    const text = ChangesNotice.moved(
      `A restart cut the ${act} of this subagent's changes short. It is now done, in`,
      files,
    )
    if (files.length > 0) fork(tell(row, kind, text))
  })
  for (const sessionID of yield* mover.unfinished) yield* SessionObserver.guard(() => recover(sessionID))

  return {
    logs,
    list,
    filesOf,
    restored: watch.restored,
    counted: watch.counted,
    pendingIn,
    isolatedBy,
    isolatedAbove,
    worktreeOf,
    forked: watch.forked,
    entered: watch.entered,
    refresh,
    refreshAll,
    forget,
    mark: mover.mark,
    lapsed,

    /** All edits of a child and its descendants, whether or not they are in the project's files, or those that `of` gives. */
    steps: (sessionID: Session.ID, of = ChangesReport.stepsOf) =>
      Effect.map(subtree(sessionID), (all) => [...all].flatMap(([id, log]) => of(id, log)).filter(ownedBy(sessionID))),

    /** Whether it or a descendant has changes that could not be seen. */
    partial: (sessionID: Session.ID) => Effect.map(subtree(sessionID), isPartial),

    /** Fails as `move` would, and changes nothing. */
    check: (sessionID: string, steps: readonly Step[]) => Effect.flatMap(moveOf(sessionID, steps), mover.prepare),

    /** Takes all these steps or none, and gives the paths that changed. */
    move: Effect.fnUntraced(function* (sessionID: string, steps: readonly Step[], applies?: boolean) {
      if (steps.length === 0) return []
      const all = yield* mover.run(yield* moveOf(sessionID, steps, applies))
      const writes = all.filter(({ from, to }) => from.id !== to.id)
      for (const write of writes) watch.note(write.file, write)
      const others = yield* twins(sessionID, steps)
      yield* mover.markTwins(all, others)
      const around = yield* isolatedAbove(sessionID)
      yield* refreshAll([...[...steps, ...others].map((step) => step.sessionID), ...(around ? [around] : [])])
      const paths = new Map(steps.map(({ edit }) => [ChangesLog.fileOf(edit), edit.path]))
      return writes.flatMap((write) => paths.get(write.file) ?? []).toSorted()
    }),

    /** The files of a remote workspace are not this machine's. */
    register: Host.Location.use((ctx) =>
      Effect.all([
        ChangesPlan.install(ctx, building),
        ctx.location.workspaceID
          ? Effect.void
          : Effect.andThen(ChangesFence.install(ctx, worktreeOf), watch.install(ctx)),
      ]),
    ),
  }
})

/** Knows what each child changed, and can take it out of the project's files or put it in. */
export class Service extends Context.Service<Service>()("@opencode/Supervisor/Changes", { make }) {}

export const layer = Layer.effect(Service, make)
