export * as SubagentShells from "./shells.js"

import { Effect } from "effect"
import { Shell } from "#host/shell"
import { SessionObserver } from "../../session/observer.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentOrphans } from "../store/orphans.js"
import { SubagentOwner } from "../store/owner.js"
import { SubagentProcess } from "../store/process.js"
import type { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"

/** Keeps each running shell of this location's subagents in the ledger, where a later server can find it. */
export const record = Effect.gen(function* () {
  const observer = yield* SessionObserver.Service
  const shell = yield* Shell.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const sessionOf = new Map<unknown, string>()

  yield* observer.each({
    "shell.created": Effect.fnUntraced(function* ({ data: { info }, location }) {
      const { sessionID } = info.metadata
      if (typeof sessionID !== "string" || !registry.get(sessionID)?.parentID) return
      // In a workspace the process ID may be that of another machine.
      if (location?.workspaceID) return
      // The event has no process ID.
      const pid = (yield* shell.list()).find(({ id }) => id === info.id)?.pid
      if (pid === undefined) return
      sessionOf.set(info.id, sessionID)
      const process = yield* SubagentProcess.identify(pid, Date.now())
      const entry = { command: SubagentText.excerpt(info.command, 200), process, server: yield* SubagentOwner.self }
      // A quick command has ended by now, and needs no record.
      if (sessionOf.has(info.id)) yield* ledger.note(sessionID, { shells: { [info.id]: entry } })
    }),
    "shell.exited": ({ data: { id } }) => {
      const sessionID = sessionOf.get(id)
      sessionOf.delete(id)
      return sessionID ? ledger.note(sessionID, { shells: { [id]: null } }) : Effect.void
    },
  })
})

/** Ends a shell that outlived its server, and forgets it once it is gone. */
export const end = Effect.fnUntraced(function* (ledger: SubagentLedger.Interface, orphan: SubagentOrphans.Orphan) {
  yield* SubagentProcess.end(orphan.process)
  if ((yield* SubagentProcess.fate(orphan.process)) === "gone")
    yield* ledger.note(orphan.sessionID, { shells: { [orphan.id]: null } })
})

function doubt({ command, process: { pid }, fate }: SubagentOrphans.Orphan) {
  const shell = `The shell ${SubagentText.json(command)} was process ${pid} when its server ended.`
  return fate === "replaced"
    ? `${shell} That ID now belongs to a process with another start time, which was left alone.`
    : `${shell} It, or what it started, may still run. No start time confirms that, so it was left alone.`
}

/** Names the shells of these sessions that a stop leaves alone, because their process may be somebody else's. */
export const doubts = (rows: readonly SubagentRows.Row[]): Effect.Effect<string[]> =>
  Effect.map(SubagentOrphans.find(rows, "replaced", "unsure"), (orphans) => orphans.map(doubt))
