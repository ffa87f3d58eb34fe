export * as ChangesView from "./view.js"

import type { Stats } from "node:fs"
import { ChangesContent } from "./content.js"

const stamp = (info?: Stats) => `${info?.ino}:${info?.size}:${info?.mtimeMs}`

/** Which version of each file one child has seen. It looks only at times and sizes, so that a read costs no more. */
export class View {
  private seen = new Map<string, string>()

  /** The child is taken to know the files that were last changed before `since`. */
  constructor(public since: number) {}

  /** Whether the file holds nothing that this child has missed. */
  async knows(file: string): Promise<boolean> {
    const info = await ChangesContent.stat(file)
    if (!info?.isFile() || info.size === 0) return true
    return this.seen.has(file) ? this.seen.get(file) === stamp(info) : info.ctimeMs < this.since
  }

  has(file: string): boolean {
    return this.seen.has(file)
  }

  /** Looks at a file now. Call the result once the child has been shown it. */
  async look(file: string): Promise<() => void> {
    const now = stamp(await ChangesContent.stat(file))
    return () => void this.seen.set(file, now)
  }

  missed(file: string): void {
    this.seen.set(file, "")
  }

  /** A fork remembers what its source had read. */
  copy(source: View): void {
    this.seen = new Map([...source.seen, ...this.seen])
  }
}
