export * as SubagentOrphans from "./orphans.js"

import { Effect } from "effect"
import type { SubagentLedger } from "./ledger.js"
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
  /** Its server is this one, which has watched its group all along. The shell itself may have ended. */
  readonly watched?: boolean
}

export const recorded = (rows: readonly SubagentRows.Row[]) =>
  rows.flatMap((row) =>
    Object.entries(row.ledger.shells ?? {}).map(([id, shell]) => ({ ...shell, id, sessionID: row.id })),
  )

/** This server's shells of which anything still runs, such as what `nohup … &` has left behind. */
export const watched = (rows: readonly SubagentRows.Row[]): Effect.Effect<Orphan[]> =>
  Effect.filter(
    recorded(rows)
      .filter(({ server }) => SubagentOwner.isSelf(server))
      .map((shell): Orphan => ({ ...shell, fate: "alive", watched: true })),
    ({ process }) =>
      Effect.flatMap(SubagentProcess.fate(process), (fate) =>
        fate === "replaced" ? Effect.succeed(false) : SubagentProcess.groupRuns(process),
      ),
  )

/** The recorded shells of these sessions whose server has ended. */
const outlived = (rows: readonly SubagentRows.Row[]) =>
  Effect.filter(recorded(rows), ({ server }) =>
    Effect.map(SubagentOwner.elsewhere(server), (lives) => !lives && !SubagentOwner.isSelf(server)),
  )

/** The orphans of these sessions that have one of these fates. */
export const find = Effect.fnUntraced(function* (rows: readonly SubagentRows.Row[], ...fates: SubagentProcess.Fate[]) {
  const orphans: Orphan[] = []
  for (const { id, sessionID, command, process } of yield* outlived(rows)) {
    // A group without its leader has no start time to compare.
    const fate = (yield* SubagentProcess.leftGroup(process)) ? "unsure" : yield* SubagentProcess.fate(process)
    if (fates.includes(fate)) orphans.push({ id, sessionID, command, process, fate })
  }
  return orphans
})

/** Deletes the records of those orphans that have ended by themselves. No server sees such an end happen. */
export const forgetEnded = Effect.fnUntraced(function* (
  ledger: SubagentLedger.Interface,
  rows: readonly SubagentRows.Row[],
) {
  for (const { id, sessionID, process } of yield* outlived(rows))
    if (yield* SubagentProcess.vanished(process)) yield* ledger.save(sessionID, { shells: { [id]: null } })
})
