import type { Subagent } from "#api/subagent"

/** The most complete try at the file of a part. A try that was cut before its path may have been at any file. */
export const fullest = (parts: readonly Subagent.Part[], part: Subagent.Part): Subagent.Part =>
  parts
    .filter((each) => each.kind === part.kind && each.stale === part.stale)
    .filter((each) => part.kind === "file" && (!each.path || !part.path || each.path === part.path))
    .reduce((best, each) => (each.content.length > best.content.length ? each : best), part)

/**
 * The parts that a person most likely wants. A text that a cut split over several steps is wanted whole. A stale file
 * comes only if no other work follows it, since the text before it merely announces it.
 */
export function usual(parts: readonly Subagent.Part[]): readonly Subagent.Part[] {
  const last = parts.findLast((part) => part.kind !== "reasoning")
  const file = parts.findLast((part) => part.kind === "file" && !part.stale) ?? (last?.stale ? last : undefined)
  const texts = parts.filter((part) => part.kind === "text")
  if (file) return [fullest(parts, file)]
  return texts.length > 0 ? texts : parts.slice(-1)
}

/** How every client marks a part that is `stale`. */
export const STALE = "stale: it wrote this file whole later"

export const joined = (parts: readonly Subagent.Part[]): Subagent.Part | undefined =>
  parts[0] && { ...parts[0], content: parts.map((part) => part.content).join("\n\n") }
