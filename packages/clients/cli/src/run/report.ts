import type { Subagent } from "#api/subagent"
import { isLive } from "#view/family"
import { kindOf, outOfSteps } from "#view/look"
import { count } from "#view/text"
import type { Options } from "../context"
import { noteLine } from "../status"

/** What a run knows of its subagents when it ends. */
export interface Facts extends Pick<Options, "command" | "owned"> {
  readonly sessionID: string
  /** The records before the prompt. With `--continue`, they hold the failures of earlier runs. */
  readonly before: readonly Subagent.Status[]
  readonly after: readonly Subagent.Status[]
  /** What this run did to a subagent, by its ID. */
  readonly notes: ReadonlyMap<string, ReadonlySet<string>>
  /** The subagents that this run stopped because they were stuck. */
  readonly stopped: ReadonlySet<string>
}

const succeeded = (status: Subagent.Status) => kindOf(status) === "succeeded"

const failed = (status: Subagent.Status) =>
  status.outcome === "failed" || status.ending?.reason === "limit" || outOfSteps(status)

function fate({ owned, command, sessionID }: Facts) {
  const where = owned
    ? "Unfinished work stops with the private server. The background service resumes background subagents when it next starts."
    : "Unfinished background subagents go on in the server."
  return [where, `To see them, run: ${command} subagent list ${sessionID}`]
}

/** The lines that list each subagent which did not succeed, and whether one failed with no fork to take over. */
export function report(facts: Facts): { lines: string[]; failure: boolean } {
  const forks = Map.groupBy(facts.after, (status) => status.forkedFrom)
  const takenOver = ({ sessionID }: Subagent.Status): boolean =>
    (forks.get(sessionID) ?? []).some((fork) => succeeded(fork) || takenOver(fork))
  const earlier = new Map(facts.before.map((status) => [status.sessionID, status.lastActivity]))
  const listed = facts.after
    .filter((status) => isLive(status) || earlier.get(status.sessionID) !== status.lastActivity)
    .filter((status) => !succeeded(status) || facts.notes.has(status.sessionID))
  if (listed.length === 0) return { lines: [], failure: false }

  const stuck = (status: Subagent.Status) => facts.stopped.has(status.sessionID) && !succeeded(status)
  const line = (status: Subagent.Status) => {
    const notes = [...(facts.notes.get(status.sessionID) ?? []), ...(takenOver(status) ? ["a fork took over"] : [])]
    return noteLine(status, notes, succeeded(status) ? "!" : undefined)
  }
  return {
    lines: [
      `${count(listed.length, "subagent")} did not succeed:`,
      ...listed.map(line),
      ...(listed.some(isLive) ? fate(facts) : []),
    ],
    failure: listed.some((status) => (failed(status) || stuck(status)) && !takenOver(status)),
  }
}
