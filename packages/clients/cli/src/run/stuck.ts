import type { Subagent } from "#api/subagent"

/** How long `run` bears with trouble that may yet be work, such as a long thought or a poll. */
const PATIENCE_MS = 60 * 60_000

/** The alerts that can last for ever. opencode ends its own retries, and `run` answers every ask. */
export const mayLast = ({ kind }: Subagent.Alert): boolean => ["stalled", "looping", "slow"].includes(kind)

/** Why `run` is to stop this subagent now, if it is. It takes a record of `snapshot`. */
export function stuck({ alerts = [], lastActivity, quietMs = 0, tool }: Subagent.Status): string | undefined {
  // This is the server's time, which may not be this machine's.
  const now = Date.parse(lastActivity) + quietMs
  const old = alerts.filter(({ since }) => now - Date.parse(since) >= PATIENCE_MS)
  const lost = alerts.find(({ givenUp }) => givenUp)
  if (lost) return lost.kind === "slow" ? "its call had hung" : "it stalled with no rescue left"
  if (old.some(({ kind, told }) => told && kind === "stalled")) return "it had been stalled for an hour"
  if (old.some(({ kind, told }) => told && kind === "looping")) return "it had been looping for an hour"
  // A shell command has the time-out that its caller chose.
  const silentCall = tool !== undefined && tool.name !== "shell" && quietMs >= PATIENCE_MS
  if (silentCall && alerts.some(({ kind }) => kind === "slow")) return "its call had been silent for an hour"
  return !tool && old.some(({ kind }) => kind === "slow") ? "one answer of it had gone on for over an hour" : undefined
}
