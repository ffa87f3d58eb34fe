export * as SubagentTimings from "./timings.js"

import { Context, Effect, FiberSet, Layer, Schema, Semaphore } from "effect"
import fs from "node:fs/promises"
import path from "node:path"
import { ChangesTrees } from "../changes/trees.js"
import { SessionObserver } from "../host/observer.js"
import { RunRegistry } from "../run/registry.js"
import { RunSpans } from "../run/spans.js"
import type { RunState } from "../run/state.js"
import { SubagentLedger } from "./ledger.js"
import { SubagentOwner } from "./owner.js"
import { SubagentRows } from "./rows.js"

// The timing of a run reaches the store in the write that ends the run. A server that is killed makes no such write, and
// opencode's own rows do not even say when it died. So while subagents run, each server keeps one small file up to date
// with their timings, and another server moves those into the store.

/** How often the file is written. A run or a call that a kill cuts off reads at most this much too short. */
const BEAT_MS = 2_000
/** How many of a child's latest runs keep their timing. */
const KEPT_RUNS = 20
/** A file whose sessions this store lacks belongs to another store, and is left to that for this long. */
const FOREIGN_MS = 7 * 86_400_000

/** Where the files are. A test without a file system has none. */
export const Folder = Context.Reference<string | undefined>("@opencode/Supervisor/TimingsFolder", {
  defaultValue: () => path.join(ChangesTrees.dataFolder(), "subagent-timings"),
})

const Beat = Schema.Struct({
  owner: SubagentOwner.Info,
  at: Schema.Finite,
  runs: Schema.Array(Schema.Struct({ sessionID: Schema.String, runID: Schema.Finite, timing: SubagentRows.Timing })),
})
const decode = Schema.decodeUnknownEffect(Schema.fromJsonString(Beat))

type Running = RunState.Info & { readonly run: RunState.Run }

const runs = (info: RunState.Info | undefined): info is Running => info?.run !== undefined

/** `cutAt` is given for a run that the end of its server cuts off. */
const kept =
  (runID: number, { spans, slowest }: SubagentRows.Timing, cutAt?: number): SubagentLedger.Change =>
  (ledger) => {
    if (!ledger.runs?.[runID]) return {}
    const expired = SubagentRows.runs({ ledger }).slice(0, -KEPT_RUNS)
    const timing = { spans, slowest: slowest && { target: null, ...slowest }, cutAt: cutAt ?? null }
    return {
      runs: {
        ...Object.fromEntries(expired.map(({ startedAt }) => [startedAt, { timing: null }])),
        [runID]: { timing },
      },
    }
  }

const make = Effect.gen(function* () {
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const owner = yield* SubagentOwner.self
  const folder = yield* Folder
  const fork = yield* FiberSet.makeRuntime()
  const writing = yield* Semaphore.make(1)
  const tracks = new Map<string, RunSpans.Track>()
  const own = folder && path.join(folder, `${owner.pid}-${owner.since}.json`)
  const beat: { dueAt?: number; written?: boolean } = {}

  /** The track of a session's open run, as it is now. */
  const current = (sessionID: string, now: RunState.Now) => {
    const [info, track] = [registry.get(sessionID), tracks.get(sessionID)]
    if (!runs(info) || !track) return undefined
    const passed = RunSpans.passed(track, info, now)
    tracks.set(sessionID, passed)
    return { sessionID, runID: info.run.id, track: passed }
  }

  const ifCutOff = (now: RunState.Now) =>
    [...tracks.keys()]
      .flatMap((sessionID) => current(sessionID, now) ?? [])
      .map(({ sessionID, runID, track }) => ({ sessionID, runID, timing: RunSpans.ended(track, now.wall) }))

  const write = Effect.promise(async () => {
    const now = registry.now()
    const content: typeof Beat.Type = { owner, at: now.wall, runs: ifCutOff(now) }
    beat.written = content.runs.length > 0
    if (!own) return
    if (!beat.written) return fs.rm(own, { force: true })
    await fs.mkdir(path.dirname(own), { recursive: true })
    await fs.writeFile(`${own}.new`, JSON.stringify(content), { mode: 0o600 })
    await fs.rename(`${own}.new`, own)
  }).pipe(writing.withPermit, Effect.uninterruptible, Effect.ignoreCause)

  registry.watch(({ before, info, now }) => {
    if (!info.parentID || !(before.run ?? info.run)) return
    const track = tracks.get(info.id) ?? RunSpans.start
    const same = runs(before) && before.run.id === info.run?.id
    if (runs(before) && !same) {
      const timing = RunSpans.ended(RunSpans.passed(track, before, now), now.wall)
      ledger.along(info.id, kept(before.run.id, timing, info.last?.ending.reason === "crash" ? now.wall : undefined))
      tracks.delete(info.id)
    }
    if (!runs(info)) return
    const queued = registry.queued(info.id)
    tracks.set(info.id, RunSpans.follow(same ? track : RunSpans.start, same ? before : info, info, queued, now))
  })

  // There is one more tick after the last run has ended, which takes the file away.
  registry.eachTick(({ awake }) => {
    const due = tracks.size > 0 ? (beat.dueAt ??= awake + BEAT_MS) <= awake : beat.written
    if (due || tracks.size === 0) beat.dueAt = undefined
    if (due && own) fork(write)
  })

  yield* Effect.addFinalizer(() =>
    Effect.suspend(() => {
      const now = registry.now()
      for (const { sessionID, runID, timing } of ifCutOff(now)) ledger.along(sessionID, kept(runID, timing, now.wall))
      tracks.clear()
      return beat.written ? write : Effect.void
    }),
  )

  const adopt = Effect.fnUntraced(function* (file: string) {
    const left = yield* Effect.flatMap(
      Effect.tryPromise(() => fs.readFile(file, "utf8")),
      decode,
    )
    if (SubagentOwner.isSelf(left.owner) || (yield* SubagentOwner.elsewhere(left.owner))) return
    const rows = yield* ledger.some(left.runs.map(({ sessionID }) => sessionID))
    for (const { sessionID, runID, timing } of left.runs) {
      const record = rows.find(({ id }) => id === sessionID)?.ledger.runs?.[runID]
      if (record && !record.timing) yield* ledger.save(sessionID, kept(runID, timing, left.at))
    }
    if (rows.length > 0 || registry.now().wall - left.at > FOREIGN_MS)
      yield* Effect.tryPromise(() => fs.rm(file, { force: true }))
  })

  /** Moves into the store what dead servers have left. */
  const collect = SessionObserver.guard(
    Effect.fnUntraced(function* () {
      if (!folder) return
      for (const name of yield* Effect.promise(() => fs.readdir(folder).catch(() => [])))
        yield* Effect.ignore(adopt(path.join(folder, name)))
    }),
  )
  fork(collect)

  return {
    collect,
    /** The row with the timing of its open run, which the store does not have yet. */
    live(row: SubagentRows.Row): SubagentRows.Row {
      const now = registry.now()
      const open = current(row.id, now)
      if (!open) return row
      const { runs: all } = row.ledger
      const run = { ...all?.[open.runID], timing: RunSpans.soFar(open.track, now.wall) }
      return { ...row, ledger: { ...row.ledger, runs: { ...all, [open.runID]: run } } }
    },
  }
})

/** Records where the time of each subagent's run goes, with no write to the store of its own. */
export class Service extends Context.Service<Service>()("@opencode/Supervisor/Timings", { make }) {}

export const layer = Layer.effect(Service, make)
