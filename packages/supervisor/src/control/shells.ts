export * as SubagentShells from "./shells.js"

import type { Shell as ShellSchema } from "@opencode/schema/shell"
import { Effect, FiberSet, Schedule } from "effect"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentOrphans } from "../store/orphans.js"
import { SubagentOwner } from "../store/owner.js"
import { SubagentProcess } from "../store/process.js"
import type { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"

// No system goes through all its process IDs in this time, so a group that is still there is still the same.
const WATCH_EVERY = "500 millis"
const MOST_NAMED = 20

/**
 * Keeps each shell of this location's subagents in the ledger, until the last process of its group has ended. There a
 * stop finds it, also that of a later server.
 */
export const record = Effect.gen(function* () {
  const observer = yield* SessionObserver.Service
  const { shell } = yield* Host.Location
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service

  yield* observer.each({
    "shell.created": Effect.fnUntraced(function* ({ data: { info }, location }) {
      const { sessionID } = info.metadata
      if (typeof sessionID !== "string" || !registry.get(sessionID)?.parentID) return
      // In a workspace the process ID may be that of another machine.
      if (location?.workspaceID) return
      // The event has no process ID.
      const pid = (yield* Effect.orElseSucceed(shell.get(info.id), () => undefined))?.pid
      if (pid === undefined) return
      const process = yield* SubagentProcess.identify(pid, Date.now())
      const entry = { command: SubagentText.excerpt(info.command, 200), process, server: yield* SubagentOwner.self }
      // A quick command has ended by now, and needs no record.
      if (yield* SubagentProcess.vanished(process)) return
      yield* ledger.save(sessionID, { shells: { [info.id]: entry } })
      // The group can outlive its location, which opencode closes when it is idle.
      yield* SubagentProcess.vanished(process).pipe(
        Effect.repeat({ until: (gone) => gone, schedule: Schedule.spaced(WATCH_EVERY) }),
        Effect.andThen(ledger.save(sessionID, { shells: { [info.id]: null } })),
        Effect.forkDetach,
      )
    }),
  })
  yield* endAbandoned
})

/**
 * Ends the command of a subagent's call that was stopped just as the command started. opencode spawns it first, and
 * only some moments later arranges for an interrupt to kill it. The shell may even appear after its call has ended.
 */
const endAbandoned = Effect.gen(function* () {
  const observer = yield* SessionObserver.Service
  const { shell } = yield* Host.Location
  const registry = yield* RunRegistry.Service
  const fork = yield* FiberSet.makeRuntime()
  const running = new Map<string, number>()
  /** By session: the time from the start of the calls that were last stopped to their end. */
  const stopped = new Map<unknown, { readonly from: number; readonly to: number }>()

  const abandoned = ({ id, metadata, time }: ShellSchema.Info) => {
    const span = stopped.get(metadata.sessionID)
    // `background` marks a command that a person typed.
    if (!span || metadata.background || time.started < span.from || time.started > span.to) return false
    return !registry.get(String(metadata.sessionID))?.jobs.some((job) => job.id === id)
  }

  // It runs beside the event, since clients must hear of a shell's start before they hear of its end.
  const sweep = () =>
    void fork(
      Effect.yieldNow.pipe(
        Effect.andThen(shell.list()),
        Effect.flatMap((all) => Effect.forEach(all.filter(abandoned), ({ id }) => Effect.ignore(shell.remove(id)))),
      ),
    )

  yield* observer.each({
    "session.tool.called": ({ created, data: { sessionID, id, input } }) => {
      if ("command" in input && registry.get(sessionID)?.parentID) running.set(sessionID + id, created)
    },
    "session.tool.success": ({ data }) => void running.delete(data.sessionID + data.id),
    "session.tool.failed": ({ created, data: { sessionID, id, error } }) => {
      const from = running.get(sessionID + id)
      running.delete(sessionID + id)
      if (from === undefined || error.type !== "aborted") return
      const sibling = stopped.get(sessionID)
      stopped.set(sessionID, { from: sibling && sibling.to >= from ? Math.min(sibling.from, from) : from, to: created })
      sweep()
    },
    // Its shell may still appear a moment after that.
    "session.deleted": ({ data: { sessionID } }) =>
      void (
        stopped.has(sessionID) &&
        fork(
          Effect.delay(
            Effect.sync(() => stopped.delete(sessionID)),
            "1 minute",
          ),
        )
      ),
    "shell.created": ({ data }) => (abandoned(data.info) ? sweep() : undefined),
  })
})

/** Ends what is left of a shell, and forgets one that outlived its server once it is gone. */
export const end = Effect.fnUntraced(function* (ledger: SubagentLedger.Interface, orphan: SubagentOrphans.Orphan) {
  if (orphan.watched) return yield* SubagentProcess.endGroup(orphan.process)
  yield* SubagentProcess.end(orphan.process)
  if ((yield* SubagentProcess.fate(orphan.process)) === "gone")
    yield* ledger.save(orphan.sessionID, { shells: { [orphan.id]: null } })
})

function doubt({ command, process: { pid }, fate }: SubagentOrphans.Orphan) {
  const shell = `The shell ${SubagentText.json(command)} was process ${pid} when its server ended.`
  return fate === "replaced"
    ? `${shell} That ID now belongs to a process with another start time, which was left alone.`
    : `${shell} It, or what it started, may still run. No start time confirms that, so it was left alone.`
}

/** What a command has moved out of its shell's group, as `setsid` does. Other people may use it, as they do a tmux. */
const detached = Effect.fnUntraced(function* (rows: readonly SubagentRows.Row[]) {
  const known = new Set(SubagentOrphans.recorded(rows).map(({ process }) => process.pid))
  return (yield* SubagentProcess.marked(new Set(rows.map(({ id }) => `OPENCODE_SESSION_ID=${id}`))))
    .filter(({ group }) => !known.has(group))
    .slice(0, MOST_NAMED)
    .map(
      ({ pid, command }) =>
        `Process ${pid}, ${SubagentText.quote(command, 200)}, has detached itself from its shell. It was left alone, and may still run.`,
    )
})

/** Names the processes of these sessions that a stop leaves alone, because they may be somebody else's. */
export const doubts = (rows: readonly SubagentRows.Row[]): Effect.Effect<string[]> =>
  Effect.zipWith(SubagentOrphans.find(rows, "replaced", "unsure"), detached(rows), (orphans, others) => [
    ...orphans.map(doubt),
    ...others,
  ])
