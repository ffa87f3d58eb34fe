export * as SavedOutput from "./saved-output.js"

const NOTE = /^\[showing [^;\n]+; full output saved to (.+)\]$/gm
// A tool chooses its own metadata and text, so only a name that opencode gives to such files is followed.
const OPENCODES = /[\\/](tool-output[\\/]tool|shell[\\/][^\\/]+[\\/]sh)_[0-9a-f]{12}\w*(\.out)?$/

/** The file in which opencode saved all of an output that it cut. The shell tool names it only in its text. */
export function file(text: string, metadata: Readonly<Record<string, unknown>> | undefined): string | undefined {
  if (metadata?.truncated !== true) return undefined
  const named = metadata.outputPath ?? [...text.matchAll(NOTE)].at(-1)?.[1]
  return typeof named === "string" && OPENCODES.test(named) ? named : undefined
}
