import { sep } from "node:path"

/** Whether this binary is the one that the installed package keeps in the user's cache folder. */
export function isInstalled() {
  return process.execPath.includes(["", "opencode-supervise", "bin", ""].join(sep))
}

/** What the user types to run this binary. */
export function command() {
  if (isInstalled()) return "opencode-supervise"
  return /\s/.test(process.execPath) ? `"${process.execPath}"` : process.execPath
}

/** Has the hint with which a client exits name this binary. `opencode` is stock, and may have another store. */
export const continueHint = (theirs: string) => theirs.replace(/^opencode/, command)
