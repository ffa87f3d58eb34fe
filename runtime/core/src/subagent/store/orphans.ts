export * as SubagentOrphans from "./orphans.js"

import { Effect } from "effect"
import { SubagentOwner } from "./owner.js"
import { SubagentProcess } from "./process.js"
import type { SubagentRows } from "./rows.js"

/** A shell of a subagent whose server has ended. Each shell leads a process group, so it does not die with the server. */
export interface Orphan {
  readonly id: string
  readonly sessionID: string
  readonly command: string
  readonly process: SubagentProcess.Info
  readonly fate: SubagentProcess.Fate
}

const examine = Effect.fnUntraced(function* (sessionID: string, id: string, shell: SubagentRows.Shell) {
  if (SubagentOwner.isSelf(shell.server) || (yield* SubagentOwner.elsewhere(shell.server))) return []
  // A group without its leader has no start time to compare.
  const fate = (yield* SubagentProcess.leftGroup(shell.process)) ? "unsure" : yield* SubagentProcess.fate(shell.process)
  const orphan: Orphan = { id, sessionID, command: shell.command, process: shell.process, fate }
  return [orphan]
})

/** The orphans of these sessions that have one of these fates. */
export const find = (rows: readonly SubagentRows.Row[], ...fates: SubagentProcess.Fate[]): Effect.Effect<Orphan[]> =>
  Effect.forEach(
    rows.flatMap((row) => Object.entries(row.ledger.shells ?? {}).map(([id, shell]) => examine(row.id, id, shell))),
    (each) => each,
  ).pipe(Effect.map((found) => found.flat().filter((orphan) => fates.includes(orphan.fate))))
