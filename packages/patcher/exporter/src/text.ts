import { readFileSync } from "node:fs"

/** A file of ours with the line ends that upstream commits, whichever an editor has saved. */
export const readText = (path: string | URL) => readFileSync(path, "utf8").replaceAll("\r\n", "\n")
