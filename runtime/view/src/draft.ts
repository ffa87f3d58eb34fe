import type { Subagent } from "#api/subagent"

/** The parts that a person most likely wants. A text that a cut split over several steps is wanted whole. */
export function usual(parts: readonly Subagent.Part[]): readonly Subagent.Part[] {
  const file = parts.findLast((part) => part.kind === "file")
  const texts = parts.filter((part) => part.kind === "text")
  if (file) return [file]
  return texts.length > 0 ? texts : parts.slice(-1)
}

export const joined = (parts: readonly Subagent.Part[]): Subagent.Part | undefined =>
  parts[0] && { ...parts[0], content: parts.map((part) => part.content).join("\n\n") }
