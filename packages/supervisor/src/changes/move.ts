export * as ChangesMove from "./move.js"

import fs from "node:fs/promises"
import path from "node:path"
import { Clock, Effect, Schema, Semaphore } from "effect"
import { SubagentText } from "../text.js"
import { ChangesContent, type Content } from "./content.js"
import { attempt, ChangesError } from "./error.js"
import type { Locks } from "./locks.js"
import { ChangesLog, type Edit, type Logs, type Out } from "./log.js"
import { ChangesMerge, type Change } from "./merge.js"
import { ChangesReplay } from "./replay.js"

/** Takes one edit out of the project's files, or without `out` puts it in. */
export interface Step {
  readonly sessionID: string
  readonly index: number
  readonly edit: Edit
  readonly out?: Out
}

export interface Move {
  readonly sessionID: string
  readonly steps: readonly Step[]
  /** A directory that was made after this time goes when its last file does. */
  readonly since: number
  /** It is an apply, and not a redo, in which opencode may have put a part back already. */
  readonly applies?: boolean
}

const Mark = Schema.Struct({
  sessionID: Schema.String,
  index: Schema.Int,
  out: Schema.optional(ChangesLog.Out),
  /** Without it, the edit keeps what it has. */
  onto: ChangesLog.Edit.fields.onto,
  missed: ChangesLog.Edit.fields.missed,
})

/** An undo or an apply that is under way. It is a file, named after the session whose copies it refers to. */
const Journal = Schema.Struct({
  since: Schema.Finite,
  files: Schema.Array(
    Schema.Struct({
      file: Schema.String,
      from: Schema.String,
      to: Schema.String,
      modes: Schema.optional(ChangesLog.Modes),
      folders: ChangesLog.Edit.fields.folders,
      marks: Schema.Array(Mark),
    }),
  ),
})

type Marks = readonly (typeof Mark.Type)[]

type Write = Change & Pick<Edit, "folders"> & { readonly file: string; readonly marks: Marks }

export const named = (paths: readonly string[], limit = 20): string =>
  [
    ...paths.slice(0, limit).map((each) => SubagentText.quote(each, 200)),
    ...(paths.length > limit ? [`and ${paths.length - limit} more`] : []),
  ].join(", ")

/** A call holds its files for a moment, unless it waits for an ask about a folder outside the project. */
const FREE_WITHIN = "5 seconds"

const busy = () =>
  new ChangesError({
    message:
      "No file was changed, because another subagent is about to change one of them, and may be waiting for permission. Answer it or stop it, and try again.",
  })

const missing = (root: string) =>
  new ChangesError({
    message: `No file was changed, because the checkout in ${SubagentText.json(root)} is gone. Put it back there, or give the diff to git apply in its new place.`,
  })

async function prune(directory: string, since: number): Promise<void> {
  const made = (await ChangesContent.stat(directory))?.birthtimeMs ?? 0
  if (made >= since) await fs.rmdir(directory).then(() => prune(path.dirname(directory), since), ignore)
}

/** Makes a folder and those above it with these permissions. One that was made since then loses any beyond them. */
async function close(directory: string, [mode, ...above]: readonly number[], since: number): Promise<void> {
  if (mode === undefined) return
  await close(path.dirname(directory), above, since)
  const info = await ChangesContent.stat(directory)
  if (!info) return fs.mkdir(directory, { mode: mode | 0o700 })
  if (info.isDirectory() && info.birthtimeMs >= since) await fs.chmod(directory, info.mode & (mode | 0o7700))
}

const ignore = () => {}

/** Makes a change to a file as it is now. False if the two conflict. */
async function settle({ file, folders, ...change }: Omit<Write, "marks">, since: number) {
  if (!(await ChangesContent.isDirect(file))) return false
  const current = await ChangesContent.read(file)
  const merged = await ChangesMerge.merge(current, change)
  if (!merged || merged.id === current.id) return merged !== undefined
  if (merged.data && folders) await close(path.dirname(file), folders, since)
  await ChangesContent.write(file, merged)
  if (!merged.data) await prune(path.dirname(file), since)
  return true
}

/** Undo and apply. Each changes all of its files or none, and one that a kill cut short is finished by `recover`. */
export function make(logs: Logs, locked: Locks) {
  const { replay, overlaps, isDue } = ChangesReplay.make(logs)
  const alone = Semaphore.makeUnsafe(1)
  const journals = path.join(logs.folder, "journal")
  const journal = (sessionID: string, content: Content) =>
    attempt(() => ChangesContent.write(path.join(journals, sessionID), content))

  /** Of these steps, which count as taken, those of each file that says otherwise, as after a `git restore` or a stash. */
  const lapsed = Effect.fnUntraced(function* (steps: readonly Step[]) {
    const found: Step[] = []
    for (const [file, own] of Map.groupBy(steps, (step) => ChangesLog.fileOf(step.edit))) {
      const direct = yield* attempt(() => ChangesContent.isDirect(file))
      if (direct && (yield* isDue(yield* attempt(() => ChangesContent.read(file)), own))) found.push(...own)
    }
    return found
  })

  /** Keeps a copy of what each of these edits is applied onto, with the session that has the edit. */
  const keepOnto = ({ from }: Write, marks: Marks) =>
    Effect.forEach(new Set(marks.filter(({ onto }) => onto).map(({ sessionID }) => sessionID)), (sessionID) =>
      logs.keep(sessionID, [{ from, to: from }]),
    )

  /** Works out each file's new content, and changes nothing. */
  const prepare = Effect.fnUntraced(function* (move: Move) {
    for (const root of new Set(move.steps.map(({ edit }) => edit.root)))
      if (!(yield* attempt(() => ChangesContent.stat(root)))) return yield* missing(root)
    const writes: Write[] = []
    const conflicts: string[] = []
    /** The links that this move deletes. What seems to be below one is not there after that. */
    const unlinked: string[] = []
    const byFile = Map.groupBy(move.steps, (step) => ChangesLog.fileOf(step.edit))
    for (const [file, steps] of [...byFile].toSorted(([a], [b]) => (a < b ? -1 : 1))) {
      const bared = unlinked.some((link) => file.startsWith(link + path.sep))
      const direct = bared || (yield* attempt(() => ChangesContent.isDirect(file)))
      const from = bared ? ChangesContent.NONE : yield* attempt(() => ChangesContent.read(file))
      const to = direct ? yield* replay(from, steps) : undefined
      if (from.data?.kind === "link" && to && !to.data) unlinked.push(file)
      // What an undo took out has come back, as from a stash, and is still the child's own.
      const back = to?.id === from.id && steps.every(({ edit }) => edit.out === "undo" && edit.missed)
      const onto = to && move.applies && !back ? ((yield* overlaps(from, to, steps)) ? from.id : null) : undefined
      const missed = to?.id === from.id || undefined
      const marks = steps.map(({ sessionID, index, out }) => ({ sessionID, index, out, onto, missed }))
      const folders = steps.find(({ edit }) => edit.folders)?.edit.folders
      if (to) writes.push({ file, from, to, folders, marks })
      else conflicts.push(steps[0]!.edit.path)
    }
    if (conflicts.length > 0)
      return yield* new ChangesError({
        message: `No file was changed, because other changes conflict in ${named(conflicts)}. Undo those changes first, or name the files in "keep" to go on without them.`,
      })
    // Deletions come first, since a file may take the place of a directory.
    return writes.toSorted((a, b) => Number(!!a.to.data) - Number(!!b.to.data))
  })

  /** Records where these edits are, and changes no file. */
  const mark = Effect.fnUntraced(function* (all: Marks, mover?: string) {
    const now = yield* Clock.currentTimeMillis
    for (const [sessionID, marks] of Map.groupBy(all, (each) => each.sessionID)) {
      const byIndex = new Map(marks.map((each) => [each.index, each]))
      const marked = (edit: Edit, { out, onto = edit.onto, missed }: Marks[number]): Edit => ({
        ...edit,
        out,
        onto: onto ?? undefined,
        missed: out === "undo" ? missed : undefined,
        by: out === "undo" ? mover : undefined,
        ...(!out !== !edit.out && { moved: [...(edit.moved ?? []), now] }),
      })
      yield* logs.update(sessionID, (log) => {
        const edits = log.edits.map((edit, index) => (byIndex.has(index) ? marked(edit, byIndex.get(index)!) : edit))
        const undone = marks.some(({ out }) => out) || edits.some(({ out }) => out === "turn" || out === "left")
        return { ...log, edits, undone: undone || undefined }
      })
    }
  })

  const finish = (owner: string, writes: readonly Write[]) =>
    Effect.andThen(
      mark(
        writes.flatMap(({ marks }) => marks),
        owner,
      ),
      journal(owner, ChangesContent.NONE),
    )

  const commit = Effect.fnUntraced(function* ({ sessionID, since }: Move, writes: readonly Write[]) {
    yield* logs.keep(sessionID, writes)
    for (const write of writes) yield* keepOnto(write, write.marks)
    const files = writes.map(ChangesLog.stored)
    yield* journal(sessionID, ChangesContent.of("file", Buffer.from(JSON.stringify({ since, files })), 0o600))
    for (const [index, write] of writes.entries()) {
      const failure = yield* attempt(() => settle(write, since)).pipe(
        Effect.match({ onSuccess: (done) => (done ? undefined : "it has just changed"), onFailure: (e) => e.message }),
      )
      if (!failure) continue
      for (const each of writes.slice(0, index).toReversed())
        yield* attempt(() => settle({ ...each, from: each.to, to: each.from }, since))
      yield* finish(sessionID, [])
      return yield* new ChangesError({
        message: `No file was changed, because ${named([write.file])} could not be written: ${failure}. Mend that, and try again.`,
      })
    }
    yield* finish(sessionID, writes)
  }, Effect.uninterruptible)

  const unfinished = Effect.promise(() => fs.readdir(journals).catch(() => []))

  /** Finishes what a killed server began, and gives the writes that stand. */
  const recover = Effect.fnUntraced(
    function* (sessionID: string) {
      const stored = yield* attempt(() => fs.readFile(path.join(journals, sessionID), "utf8"))
      const { since, files } = yield* Schema.decodeUnknownEffect(Schema.fromJsonString(Journal))(stored)
      const links = files
        .filter(({ file, to }) => to.startsWith("link-") && ChangesContent.readNow(file)?.content.id === to)
        .map(({ file }) => file)
      const done: Write[] = []
      for (const each of files) {
        const from = yield* logs.content(sessionID, each.from, each.modes?.from)
        const to = yield* logs.content(sessionID, each.to, each.modes?.to)
        // A link is written only once its folder is empty.
        const gone = links.some((link) => each.file.startsWith(link + path.sep))
        // A file that has changed in a conflicting way since then stays as it is, and its edits keep their marks.
        if (gone || (yield* Effect.promise(() => settle({ ...each, from, to }, since).catch(ignore))))
          done.push({ ...each, from, to })
      }
      yield* finish(sessionID, done)
      return done
    },
    Effect.uninterruptible,
    (effect) => alone.withPermit(effect),
  )

  const run = Effect.fnUntraced(
    function* (move: Move) {
      const files = move.steps.map((step) => ChangesLog.fileOf(step.edit))
      yield* Effect.timeoutOrElse(locked(files, Effect.void), { duration: FREE_WITHIN, orElse: () => busy() })
      return yield* locked(
        files,
        Effect.tap(prepare(move), (writes) => commit(move, writes)),
      )
    },
    (effect) => alone.withPermit(effect),
  )

  /** Marks other sessions' records of the edits that these writes have moved. */
  const markTwins = Effect.fnUntraced(function* (writes: readonly Write[], twins: readonly Step[]) {
    const byFile = Map.groupBy(twins, (step) => ChangesLog.fileOf(step.edit))
    const marks: Marks[] = []
    for (const write of writes) {
      const { onto, missed } = write.marks[0] ?? {}
      const own = (byFile.get(write.file) ?? []).map((step) => ({ ...step, onto, missed }))
      yield* keepOnto(write, own)
      marks.push(own)
    }
    yield* mark(marks.flat())
  })

  return { lapsed, prepare, run, mark, markTwins, unfinished, recover }
}
