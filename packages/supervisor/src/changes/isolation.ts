export * as ChangesIsolation from "./isolation.js"

import fs from "node:fs/promises"
import path from "node:path"
import type { Project } from "@opencode/schema/project"
import type { AbsolutePath } from "@opencode/schema/schema"
import type { Session } from "@opencode/schema/session"
import { Effect } from "effect"
import { refuse } from "../control/actor.js"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentFamily } from "../store/family.js"
import { SubagentLedger } from "../store/ledger.js"
import type { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"
import { Changes } from "./changes.js"
import { ChangesConfig } from "./config.js"
import { ChangesContent } from "./content.js"
import { attempt, ChangesError } from "./error.js"
import { ChangesLog, type Worktree } from "./log.js"
import { ChangesWorktree } from "./worktree.js"

const NO_FILES = { files: 0, added: 0, removed: 0 }

const unmade = (error: unknown) => {
  const cause = SubagentText.excerpt(String(Object(error).message || error), 500)
  return refuse(
    "invalid",
    `The worktree could not be made, so no subagent started: ${cause}. Mend that, or leave out "worktree".`,
  )
}

/** Gives children git worktrees of their own, and takes those away. */
export const make = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const host = yield* Host.Service
  const family = yield* SubagentFamily.Service
  const ledger = yield* SubagentLedger.Service
  const changes = yield* Changes.Service
  const { logs } = changes

  const remove = ({ projectID, directory }: Pick<Worktree, "projectID" | "directory">) =>
    Effect.ignore(
      ctx.worktree.remove({ projectID: projectID as Project.ID, directory: directory as AbsolutePath, force: true }),
      { log: true },
    )

  /** A move is a run of its own, which has to be over before the one that answers the prompt begins. */
  const moveTo = Effect.fnUntraced(function* (sessionID: Session.ID, directory: string) {
    if ((yield* family.read(sessionID))?.location.directory === directory) return
    yield* ctx.session.move({ sessionID, directory: directory as AbsolutePath })
    yield* Effect.andThen(host.session.wait(sessionID), host.caughtUp)
    if ((yield* family.read(sessionID))?.location.directory !== directory)
      return yield* new ChangesError({ message: "opencode did not move the subagent there" })
  })

  /** Moves a new child into a copy of the files that it would have worked on. */
  const enter = Effect.fnUntraced(function* (sessionID: Session.ID, from: string = ctx.location.directory) {
    const projectID = ctx.location.project.id
    const source = yield* attempt(() => ChangesWorktree.top(from))
    const shared = (yield* logs.get(sessionID)).worktree
    const around = shared ?? (yield* changes.worktreeOf(sessionID))
    const { directory } = yield* ctx.worktree.create({
      projectID,
      from: source as AbsolutePath,
      name: `subagent-${sessionID.slice(-8)}`,
    })
    yield* Effect.gen(function* () {
      const folder = ChangesContent.within(source, yield* Effect.promise(() => ChangesContent.real(from))) ?? ""
      const given = path.resolve(from, path.relative(path.join(source, folder), source))
      const tops = new Set([
        source,
        (yield* Effect.promise(() => ChangesContent.real(given))) === source ? given : source,
      ])
      for (const top of tops) {
        const lost = yield* attempt(() => ChangesConfig.lostRules(top, directory))
        const message = `it would lack the permission rules in ${lost}, which belong in the project's or the global config`
        if (lost) return yield* new ChangesError({ message })
      }
      const tree = yield* attempt(() => ChangesWorktree.seed(source, directory, folder))
      const inside = path.join(directory, folder)
      yield* attempt(() => fs.mkdir(inside, { recursive: true }))
      const aliases = [...tops, ...(around ? ChangesLog.outside(around) : [])]
      const worktree = { projectID, directory, origin: shared?.origin ?? source, aliases, tree, written: [] }
      const gained = shared && (yield* attempt(() => ChangesWorktree.gained(shared, worktree)))
      const edits = gained ? changes.pendingIn(worktree, gained) : []
      yield* logs.add(sessionID, edits, (log) => ({ ...log, worktree }))
      yield* moveTo(sessionID, inside)
    }).pipe(Effect.onError(() => remove({ projectID, directory })))
    // A fork's history may show older versions of these files, so it has to read each before it replaces that.
    if (!(yield* ledger.get(sessionID))?.forkedFrom) yield* changes.entered(sessionID)
    yield* changes.refresh(sessionID)
  }, Effect.mapError(unmade))

  /** The worktrees that would be left with no session if these were deleted, and whether each has unapplied changes. */
  const leftBy = Effect.fnUntraced(function* (rows: readonly SubagentRows.Row[]) {
    const found = new Map<string, Worktree & { unapplied: boolean }>()
    for (const row of rows.filter((each) => each.ledger.worktree)) {
      const { worktree } = yield* logs.get(row.id)
      const rootID = (yield* family.get(row.id))?.rootID
      if (!worktree || !rootID || !(yield* Effect.promise(() => ChangesContent.stat(worktree.directory)))) continue
      const others = [...(yield* ledger.some([rootID])), ...(yield* ledger.descendants(rootID))].filter(
        (each) => !rows.some(({ id }) => id === each.id),
      )
      if (others.some((each) => each.ledger.worktree?.directory === worktree.directory)) continue
      // A session can move into one, as to try the work out.
      const places = yield* Effect.forEach(others, ({ id }) => family.get(id))
      if (
        places.some((each) => each && ChangesContent.within(worktree.directory, each.location.directory) !== undefined)
      )
        continue
      const pending = Effect.map(
        changes.list(row.id),
        ({ files, partial }) => partial || files.some((file) => file.pending),
      )
      // What cannot be read may be unapplied, and the record has to say so for a person to be warned.
      const unread = ledger.save(row.id, { changes: row.ledger.changes ?? NO_FILES, worktree: { applied: false } })
      const unapplied =
        found.get(worktree.directory)?.unapplied !== false &&
        (yield* Effect.catch(pending, () => Effect.as(unread, true)))
      found.set(worktree.directory, { ...worktree, unapplied })
    }
    return [...found.values()]
  })

  return {
    enter,

    /** A prompt names paths in the project, where a child in a worktree must not write. */
    explained: (prompt: string) =>
      `${prompt}\n\nYour working directory is in a git worktree: a copy of ${SubagentText.json(ctx.location.project.directory)} without its ignored files. Where a path in the original is named, use the same path in your copy.`,

    unapplied: (rows: readonly SubagentRows.Row[]) =>
      Effect.map(leftBy(rows), (all) => all.filter((each) => each.unapplied)),
    remove,

    /** Fails unless a person was warned of all these worktrees. Unless their client says more, the records warned them. */
    warned(
      rows: readonly SubagentRows.Row[],
      directories: readonly string[],
      shown: readonly string[] = rows.flatMap(({ ledger: { worktree, changes } }) =>
        worktree && changes && !worktree.applied ? worktree.directory : [],
      ),
    ) {
      const missed = directories.find((directory) => !shown.includes(directory))
      if (!missed) return Effect.void
      return Effect.fail(
        refuse(
          "invalid",
          `Nothing was deleted, because the worktree ${SubagentText.json(missed)} has new changes that are not applied. Look at the subagent's diff, and then apply that or delete it again.`,
        ),
      )
    },

    /** Fails unless a new child can have a worktree here, or the one that is to go on has one. */
    possible: Effect.fnUntraced(function* (sessionID?: string) {
      if (sessionID !== undefined && !(yield* logs.get(sessionID)).worktree)
        return yield* refuse("invalid", `Only a new subagent can get a worktree. Leave out "worktree" or "sessionID".`)
      if (ctx.location.workspaceID || !(yield* Effect.promise(() => ChangesWorktree.hasCommit(ctx.location.directory))))
        return yield* refuse(
          "invalid",
          `A worktree needs a local git repository with a commit, so no subagent started. Leave out "worktree".`,
        )
    }),

    /**
     * A fork of a `whole` history has seen what its source has. Any fork shares its source's worktree, with all that is
     * not yet applied, unless it is to work `apart`.
     */
    inherit: Effect.fnUntraced(function* (sessionID: Session.ID, sourceID: Session.ID, whole: boolean, apart = false) {
      const from = (yield* family.read(sourceID))?.location.directory ?? ctx.location.directory
      if (whole) yield* changes.forked(sessionID, sourceID)
      // The source may work in the worktree of an ancestor, which a fork that is not below that one would lose.
      const above = yield* changes.isolatedBy(sourceID)
      const owner = above && !(yield* family.ancestors(sessionID)).some((id) => id === above) ? above : sourceID
      const { worktree, edits } = yield* Effect.catch(changes.refresh(owner), () => logs.get(owner))
      if (!worktree) return apart ? yield* enter(sessionID, from) : undefined
      // An edit that changes nothing says what an applied file holds, which git may know only in a converted form.
      const byBytes = new Set([...worktree.written, ...(worktree.converted ?? [])])
      const applied = [...new Map(edits.map((edit) => [edit.path, edit])).values()]
        .filter((edit) => !edit.out && byBytes.has(edit.path))
        .map((edit) => ({ ...edit, from: edit.to, modes: { from: edit.modes?.to, to: edit.modes?.to } }))
      const pending = yield* Effect.forEach([...edits.filter((edit) => edit.out), ...(apart ? [] : applied)], (edit) =>
        Effect.zipWith(logs.content(owner, edit.from), logs.content(owner, edit.to), (from, to) => ({
          ...edit,
          from,
          to,
          out: "worktree" as const,
        })),
      )
      yield* logs.add(sessionID, pending, (log) => ({ ...log, worktree }))
      if (apart) return yield* enter(sessionID, from)
      yield* Effect.mapError(moveTo(sessionID, from), unmade)
      yield* Effect.ignore(changes.refresh(sessionID))
    }),

    /** However a session is deleted, a worktree goes with it if nothing would be lost. */
    register: host.hook("remove", ({ sessionID }) =>
      SessionObserver.guard(
        Effect.fnUntraced(function* () {
          const root = yield* family.get((yield* family.get(sessionID))?.rootID ?? sessionID)
          if (root?.location.directory !== ctx.location.directory) return
          const left = yield* leftBy([...(yield* ledger.some([sessionID])), ...(yield* ledger.descendants(sessionID))])
          yield* Effect.forEach(left.filter((each) => !each.unapplied).toReversed(), remove)
        }),
      ),
    ),
  }
})
