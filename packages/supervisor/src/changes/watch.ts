export * as ChangesWatch from "./watch.js"

import path from "node:path"
import type { Context } from "@opencode/plugin/effect/plugin"
import { Effect, Fiber, FiberSet, Predicate } from "effect"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentFamily } from "../store/family.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"
import { ChangesCommands } from "./commands.js"
import { ChangesContent, type Content } from "./content.js"
import { attempt } from "./error.js"
import type { Locks } from "./locks.js"
import { ChangesLog, type Logs } from "./log.js"
import type { Change } from "./merge.js"
import { ChangesModes } from "./modes.js"
import { ChangesTools } from "./tools.js"
import { ChangesView } from "./view.js"

/** These tools change no file, and the file tools say which they change. Any other counts as a command. */
const HARMLESS =
  /^(read|write|edit|patch|glob|grep|webfetch|websearch|question|skill|models|ask_parent|todo.*|subagent.*|session_.*)$/

/** A running child's totals are made when somebody looks, and stored after this many edits. A start corrects them. */
export const SAVE_EVERY = 20

/** A status or an event does without the latest totals if they take longer than this. */
const COUNTS_WITHIN = "500 millis"

export interface Place {
  readonly projectID: string
  /** The top of the git checkout, or outside git the session's directory. */
  readonly root: string
  /** The session's directory, with its links resolved. */
  readonly directory: string
}

export async function placeOf({ directory, project }: Context["location"]): Promise<Place> {
  const top = path.dirname(project.directory) === project.directory ? directory : project.directory
  return {
    projectID: project.id,
    root: await ChangesContent.real(top),
    directory: await ChangesContent.real(directory),
  }
}

/** What is known of an open step. The hook and the event that tell of it come in either order. */
interface Step {
  snapshot?: string
  started?: number
  command?: Place &
    Pick<ChangesCommands.Step, "began" | "beganByClock" | "runBegan" | "named"> & { background?: boolean }
}

interface End {
  readonly sessionID: string
  readonly assistantMessageID: string
  readonly snapshot?: string
  readonly files?: readonly string[]
  readonly finish?: string
}

const after = (fiber?: Fiber.Fiber<unknown>) => (fiber ? Effect.asVoid(Fiber.await(fiber)) : Effect.void)

/** Records what children do to files. `changed` is called with a child whose log or worktree may have more. */
export const make = Effect.fnUntraced(function* (
  logs: Logs,
  locked: Locks,
  changed: (sessionID: string) => Effect.Effect<unknown, unknown>,
) {
  const host = yield* Host.Service
  const family = yield* SubagentFamily.Service
  const observer = yield* SessionObserver.Service
  const registry = yield* RunRegistry.Service
  const fork = yield* FiberSet.makeRuntime()
  const modes = ChangesModes.make()
  const commands = ChangesCommands.make(locked)
  const views = new Map<string, ChangesView.View>()
  const authors = new Map<string, { readonly sessionID?: string; readonly id: string }>()
  /** By session and then by message, for the children that are running. */
  const steps = new Map<string, Map<string, Step>>()
  const recording = new Map<string, Fiber.Fiber<unknown>>()
  const stale = new Set<string>()
  /** The children whose totals lack an edit, each with the fiber that is making them anew, if one is. */
  const uncounted = new Map<string, Fiber.Fiber<unknown> | undefined>()
  const clock = { last: 0 }

  const isChild = (sessionID: string) => Effect.map(family.get(sessionID), (node) => node?.parentID !== undefined)

  const view = Effect.fnUntraced(function* (sessionID: string): Effect.fn.Return<ChangesView.View | undefined> {
    const info = !views.has(sessionID) && (yield* isChild(sessionID)) && (yield* family.read(sessionID))
    if (!info) return views.get(sessionID)
    // What a fork's history shows of the files is as old as its source, which may be gone.
    const { forkedFrom, created } = SubagentRows.of(info)
    const since = forkedFrom ? ((yield* view(forkedFrom))?.since ?? 0) : created
    if (!views.has(sessionID)) views.set(sessionID, new ChangesView.View(since, [{ sessionID, until: Infinity }]))
    return views.get(sessionID)
  })

  /** No two edits get one time, so that their order is known across logs. */
  const now = () => (clock.last = Math.max(Date.now(), clock.last + 0.1))

  /** Remembers a write to a file. One without a session is an undo's or an apply's. */
  const note = (file: string, change: Change, sessionID?: string) => {
    const at = now()
    if (views.size + steps.size > 0) authors.set(file, { sessionID, id: change.to.id })
    if (steps.size > 0) commands.note(file, { ...change, at })
    return at
  }

  const nameOf = (sessionID: string) =>
    Effect.map(
      family.read(sessionID),
      (info) => `session ${sessionID} (${SubagentText.quote(info?.title ?? "untitled", 60)})`,
    )

  /** A restart forgets the `authors`, but the logs of a child's relatives still have them. */
  const logged = Effect.fnUntraced(function* (sessionID: string, file: string, content: Content) {
    const rootID = (yield* family.get(sessionID))?.rootID
    const made = (edit: ChangesLog.Edit) =>
      edit.to === content.id && !edit.shell && !edit.out && ChangesLog.fileOf(edit) === file
    for (const { id } of rootID ? yield* family.below(rootID) : [])
      if (id !== sessionID && (yield* logs.get(id)).edits.some(made)) return yield* nameOf(id)
    return ChangesTools.UNKNOWN
  })

  const author = Effect.fnUntraced(function* (sessionID: string, file: string, content: Content) {
    const last = authors.get(file)?.id === content.id ? authors.get(file) : undefined
    if (last && !last.sessionID) return "an undo or an apply"
    if (last?.sessionID && last.sessionID !== sessionID) return yield* nameOf(last.sessionID)
    const seen = views.get(sessionID)
    if (!seen || seen.has(file)) return ChangesTools.UNKNOWN
    const edits = yield* Effect.forEach(seen.writers, (writer) =>
      Effect.map(logs.get(writer.sessionID), (log) => log.edits.filter(({ at }) => at < writer.until)),
    )
    const own = edits.flat().findLast((edit) => ChangesLog.fileOf(edit) === file)
    return own?.to === content.id && !own.shell && !own.blind ? true : ChangesTools.UNKNOWN
  })

  const wrote = Effect.fnUntraced(function* ({ root }: Place, sessionID: string, file: string, change: Change) {
    const at = note(file, change, sessionID)
    const path = ChangesContent.within(root, file)
    if (!path || !(yield* isChild(sessionID))) return
    const { worktree, edits } = yield* logs.recent(sessionID)
    if (worktree?.directory !== root)
      yield* logs.add(sessionID, [{ ...change, root, path, at, folders: ChangesModes.foldersNow(path, root) }])
    else if (!worktree.written.includes(path))
      yield* logs.update(sessionID, (log) => ({
        ...log,
        worktree: log.worktree && { ...log.worktree, written: [...log.worktree.written, path] },
      }))
    if (worktree) return void (stale.has(sessionID) || later(sessionID, Effect.void))
    uncounted.set(sessionID, undefined)
    if (!steps.has(sessionID) || (edits.length + 1) % SAVE_EVERY === 0) count(sessionID)
  })

  const stepOf = (sessionID: string, messageID: string) => {
    const open = steps.get(sessionID) ?? new Map<string, Step>()
    const step = open.get(messageID) ?? {}
    steps.set(sessionID, open.set(messageID, step))
    return step
  }

  const record = Effect.fnUntraced(function* (sessionID: string, step: Step, end: End, ended: number) {
    const { command, snapshot, started = 0 } = step
    const log = yield* logs.recent(sessionID)
    if (!command || log.worktree?.directory === command.root) return
    const replaced = log.edits.map((edit) => edit.from)
    const found =
      snapshot && end.snapshot && end.files
        ? yield* commands
            .edits({
              ...command,
              trees: { from: snapshot, to: end.snapshot },
              files: end.files,
              started,
              ended,
              replaced,
            })
            .pipe(Effect.catch((error) => Effect.as(Effect.logWarning("a snapshot cannot be read", error), undefined)))
        : undefined
    const partial = log.partial || !found || found.partial || command.background || undefined
    if (found?.edits.length || partial !== log.partial)
      yield* logs.add(sessionID, found?.edits ?? [], (log) => ({ ...log, partial }))
  })

  /** The work goes on beside the child's next call, after that child's earlier work. */
  const later = (sessionID: string, work: Effect.Effect<void>) => {
    const all = Effect.andThen(work, () => (stale.delete(sessionID), changed(sessionID)))
    stale.add(sessionID)
    const fiber = fork(
      Effect.andThen(
        after(recording.get(sessionID)),
        SessionObserver.guard(() => all),
      ),
    )
    recording.set(sessionID, fiber)
    fiber.addObserver(() => {
      if (recording.get(sessionID) === fiber) for (const each of [recording, stale]) each.delete(sessionID)
      tidy()
    })
    return fiber
  }

  const count = (sessionID: string) => {
    if (!uncounted.has(sessionID) || uncounted.get(sessionID)) return uncounted.get(sessionID)
    const fiber = later(sessionID, Effect.void)
    uncounted.set(sessionID, fiber)
    fiber.addObserver(() => uncounted.get(sessionID) === fiber && uncounted.delete(sessionID))
    return fiber
  }

  const stepEnded = ({ data }: { readonly data: End }) => {
    const step = steps.get(data.sessionID)?.get(data.assistantMessageID)
    steps.get(data.sessionID)?.delete(data.assistantMessageID)
    const differs = data.files?.length !== 0
    if (step?.command && (differs || step.command.background || commands.wroteSince(step.started ?? 0)))
      later(data.sessionID, record(data.sessionID, step, data, now()))
    // The totals can then go with the write that ends the run.
    if (data.finish === "stop") count(data.sessionID)
  }

  const tidy = () => steps.size + recording.size === 0 && [commands, modes].forEach((each) => each.clear())
  const runEnded = ({ data }: { readonly data: { readonly sessionID: string } }) => {
    count(data.sessionID)
    if (steps.delete(data.sessionID)) tidy()
  }

  yield* observer.each({
    "session.execution.started": Effect.fnUntraced(function* ({ data: { sessionID } }) {
      if (!(yield* isChild(sessionID))) return
      if (!steps.has(sessionID)) steps.set(sessionID, new Map())
      // Until now, another server may have written its log.
      yield* logs.forget(sessionID)
    }),
    "session.step.started": ({ data }) => {
      const { snapshot, started } = data
      if (steps.has(data.sessionID))
        Object.assign(stepOf(data.sessionID, data.assistantMessageID), { snapshot, started })
    },
    // A person can send a command to the background while it runs.
    "session.tool.success": ({ data: { sessionID, assistantMessageID, metadata } }) => {
      const command = steps.get(sessionID)?.get(assistantMessageID)?.command
      if (command && metadata?.status === "running" && !metadata.sessionID) command.background = true
    },
    "session.step.ended": stepEnded,
    "session.step.failed": stepEnded,
    "session.execution.succeeded": runEnded,
    "session.execution.failed": runEnded,
    "session.execution.interrupted": runEnded,
    "session.deleted": ({ data }) => [views, uncounted].forEach((each) => each.delete(data.sessionID)),
  })

  return {
    now,
    note,

    /** opencode has written these files, so the commands that are running have not. */
    restored: Effect.fnUntraced(function* (files: Iterable<string>) {
      for (const file of steps.size > 0 ? files : []) {
        const content = yield* attempt(() => ChangesContent.read(file))
        commands.note(file, { from: content, to: content, at: now(), restored: true })
      }
    }),

    /** Waits until the log has all of the child's steps that have ended. */
    settled: (sessionID: string) => Effect.suspend(() => after(recording.get(sessionID))),

    /** Brings the totals in the ledgers of these children up to date. */
    counted: (sessionIDs: readonly string[]): Effect.Effect<unknown> =>
      Effect.suspend(() => {
        const fibers = sessionIDs.flatMap((id) => count(id) ?? [])
        return fibers.length === 0 ? Effect.void : Effect.timeoutOption(Fiber.awaitAll(fibers), COUNTS_WITHIN)
      }),

    /** A child has been given a worktree, all of whose files are new. */
    entered: (sessionID: string) => Effect.map(view(sessionID), (own) => own && (own.since = Date.now())),

    forked: (sessionID: string, sourceID: string) =>
      Effect.zipWith(view(sessionID), view(sourceID), (copy, source) => source && copy?.copy(source, now())),

    install: Effect.fnUntraced(function* (ctx: Context) {
      const place = yield* Effect.promise(() => placeOf(ctx.location))
      yield* ChangesTools.install(ctx, {
        locked,
        view,
        author,
        logged,
        wrote: (sessionID, file, change) => SessionObserver.guard(() => wrote(place, sessionID, file, change)),
      })
      yield* ctx.tool.hook("execute.before", ({ tool, sessionID, messageID, input }) =>
        Effect.gen(function* () {
          if (HARMLESS.test(tool) || !(yield* isChild(sessionID))) return
          const step = stepOf(sessionID, messageID)
          step.command ??= {
            ...place,
            began: now(),
            beganByClock: Date.now(),
            runBegan: registry.get(sessionID)?.run?.id ?? Date.now(),
            named: new Map(),
          }
          const { command } = step
          command.background ||= Predicate.hasProperty(input, "background") && input.background === true
          if (step.started === undefined) yield* host.caughtUp
          // Without snapshots nothing is recorded, and they may be off because the project is huge.
          if (step.started !== undefined && !step.snapshot) return
          const survey = attempt(() => modes.before(command, step.snapshot, input))
          // The changes in a child's own worktree are read from its files.
          const own = Effect.map(logs.recent(sessionID), ({ worktree }) => worktree?.directory === place.root)
          yield* SessionObserver.guard(() => Effect.flatMap(own, (is) => (is ? Effect.void : survey)))
        }),
      )
    }),
  }
})
