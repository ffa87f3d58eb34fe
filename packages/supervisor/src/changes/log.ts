export * as ChangesLog from "./log.js"

import { chmodSync, lstatSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import fs from "node:fs/promises"
import path from "node:path"
import { setImmediate } from "node:timers/promises"
import { Cache, Effect, Exit, Option, Schema } from "effect"
import { ChangesContent, type Content } from "./content.js"
import { attempt } from "./error.js"
import { ChangesLocks } from "./locks.js"
import type { Change } from "./merge.js"

/**
 * Why an edit is not in the project's files: it was undone, by itself or with a turn, or it is only in a worktree. One
 * that is `left` went with somebody else's turn, and could not be put back.
 */
export const Out = Schema.Literals(["undo", "turn", "left", "worktree"])
export type Out = typeof Out.Type

/** The permissions of a file before and after a change. Files with equal bytes share a copy, so that cannot hold them. */
export const Modes = Schema.Struct({ from: Schema.optional(Schema.Int), to: Schema.optional(Schema.Int) })

/** A change as it is stored, with IDs for its contents. One that is copied from another log keeps its `modes`. */
export const stored = <T extends Change>({ from, to, ...rest }: T) => ({
  modes: { from: from.data?.mode, to: to.data?.mode },
  ...rest,
  from: from.id,
  to: to.id,
})

/** One change to one file. `from` and `to` are the IDs of contents. */
export const Edit = Schema.Struct({
  root: Schema.String,
  path: Schema.String,
  from: Schema.String,
  to: Schema.String,
  modes: Schema.optional(Modes),
  /** The permissions of the folders above it, nearest first, if one of them is private. */
  folders: Schema.optional(Schema.Array(Schema.Int)),
  at: Schema.Finite,
  /** It happened while a command of the child ran, so someone else may have made it. */
  shell: Schema.optional(Schema.Boolean),
  /** The child had not seen the rest of the file. */
  blind: Schema.optional(Schema.Boolean),
  out: Schema.optional(Out),
  /** The subagent whose undo took it out: its own, or one above it. */
  by: Schema.optional(Schema.String),
  /** The times at which it went out of the project's files, or came in. */
  moved: Schema.optional(Schema.Array(Schema.Finite)),
  /** The content that it was applied to, if that had a part of it already. An undo takes out only the rest. */
  onto: Schema.optional(Schema.NullOr(Schema.String)),
  /** Its undo did not find it in the file, which may have been stashed. */
  missed: Schema.optional(Schema.Boolean),
})
export type Edit = typeof Edit.Type

export const Worktree = Schema.Struct({
  projectID: Schema.String,
  directory: Schema.String,
  /** The root of the project that it is a copy of. */
  origin: Schema.String,
  /** Other folders that a prompt or a history may name for it: a link to the origin, or a worktree that it was copied from. */
  aliases: Schema.optional(Schema.Array(Schema.String)),
  /** Its files, as a git tree, when the log was last brought up to date. */
  tree: Schema.String,
  /** The paths that file tools wrote there. They count as they are, even if git ignores them. */
  written: Schema.Array(Schema.String),
  /** Other paths that count as they are, because git converts them. */
  converted: Schema.optional(Schema.Array(Schema.String)),
})
export type Worktree = typeof Worktree.Type

/** The folders in which its subagent has no business. */
export const outside = (worktree: Worktree): string[] => [worktree.origin, ...(worktree.aliases ?? [])]

export const Log = Schema.Struct({
  /** Edits are only ever added, so an index names one for good. */
  edits: Schema.Array(Edit),
  /** It was undone, and has changed nothing since. */
  undone: Schema.optional(Schema.Boolean),
  /** It has changes that could not be seen: those of a command, or of a repository inside its worktree. */
  partial: Schema.optional(Schema.Boolean),
  worktree: Schema.optional(Worktree),
  /** The subagents above it, from its parent up. Nothing else says who they were once it is deleted. */
  managers: Schema.optional(Schema.Array(Schema.String)),
})
export type Log = typeof Log.Type

export interface Storage {
  readonly get: (key: string) => Effect.Effect<{ readonly value: unknown }>
  readonly put: (key: string, value: object) => Effect.Effect<void>
}

export type NewEdit = Omit<Edit, "from" | "to"> & Change

export const fileOf = (edit: Pick<Edit, "root" | "path">): string => path.join(edit.root, edit.path)

/** Whether the project's file had this edit at an earlier time. */
export const wasIn = ({ at, out, moved = [] }: Edit, time: number): boolean =>
  at < time && !out === (moved.filter((each) => each >= time).length % 2 === 0)

export type Logs = Effect.Success<ReturnType<typeof make>>

const decode = Schema.decodeUnknownOption(Log)

const KEPT_LOGS = 2_000

/**
 * A child's edit waits for this, and on a busy server each asynchronous step would wait its turn. The folder is beside
 * opencode's store, which is written in the same way.
 */
function copy(folder: string, { id, data }: Content): void {
  const file = path.join(folder, id)
  if (!data) return
  const existing = lstatSync(file, { throwIfNoEntry: false })
  if (existing?.size === data.bytes.length) return
  // Only a kill leaves a short one, and no log names that.
  if (existing) rmSync(file)
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  if (data.kind === "link") return symlinkSync(data.bytes, file)
  writeFileSync(file, data.bytes, { mode: data.mode })
  chmodSync(file, data.mode)
}

/** What each child did to files. `folder` gets a copy of each content that an undo or an apply could need. */
export const make = Effect.fnUntraced(function* (
  storage: Storage,
  folder: string,
  managersOf: (sessionID: string) => Effect.Effect<readonly string[]>,
) {
  const locked = yield* ChangesLocks.make

  const get = (sessionID: string) =>
    Effect.map(storage.get(`${sessionID}/changes`), ({ value }) =>
      Option.getOrElse(decode(value), (): Log => ({ edits: [] })),
    )

  const known = yield* Cache.makeWith(get, {
    capacity: KEPT_LOGS,
    timeToLive: (exit) => (Exit.isSuccess(exit) ? "1 minute" : 0),
  })

  const forget = (sessionID: string) => Cache.invalidate(known, sessionID)

  const update = (sessionID: string, change: (log: Log) => Log) =>
    locked(
      [sessionID],
      Effect.gen(function* () {
        const changed = change(yield* get(sessionID))
        const log = { ...changed, managers: changed.managers ?? (yield* managersOf(sessionID)) }
        yield* storage.put(`${sessionID}/changes`, log)
        yield* Cache.set(known, sessionID, log)
      }).pipe(Effect.uninterruptible),
    )

  const keep = (sessionID: string, changes: readonly Change[]) =>
    Effect.forEach(
      changes,
      ({ from, to }) =>
        attempt(async () => {
          for (const content of [from, to]) copy(path.join(folder, sessionID), content)
          // A command may have changed thousands.
          if (changes.length > 1) await setImmediate()
        }),
      { discard: true },
    )

  return {
    folder,
    get,
    /** Spares a query. What another server has written may be a minute late, so no undo or apply goes by this. */
    recent: (sessionID: string) => Cache.get(known, sessionID),
    forget,
    update,
    keep,

    /** A copy that is lost or damaged reads as one that was never kept. */
    content: (sessionID: string, id: string, mode?: number): Effect.Effect<Content> =>
      Effect.sync(() => {
        if (id === ChangesContent.NONE.id || ChangesContent.isUnkept(id)) return { id }
        const { content } = ChangesContent.readNow(path.join(folder, sessionID, id)) ?? {}
        if (content?.id !== id || !content.data) return ChangesContent.unkept(id)
        return { id, data: { ...content.data, mode: mode ?? content.data.mode } }
      }),

    /** Deletes the copies of a session that is gone. */
    purge: (sessionID: string) =>
      attempt(async () => {
        if (/^ses\w+$/.test(sessionID)) await fs.rm(path.join(folder, sessionID), { recursive: true, force: true })
      }).pipe(Effect.ensuring(forget(sessionID))),

    /** Adds edits, with anything else that must be stored in the same write. */
    add: Effect.fnUntraced(function* (
      sessionID: string,
      edits: readonly NewEdit[],
      also: (log: Log) => Log = (log) => log,
    ) {
      // On a full disk the edits are still listed, as ones that cannot be undone.
      yield* Effect.ignore(keep(sessionID, edits), { log: true })
      const added = edits.map(stored)
      yield* update(sessionID, (log) =>
        also(added.length === 0 ? log : { ...log, edits: [...log.edits, ...added], undone: undefined }),
      )
    }),
  }
})
