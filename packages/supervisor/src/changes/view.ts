export * as ChangesView from "./view.js"

import type { Stats } from "node:fs"

const stamp = (info?: Stats) => `${info?.ino}:${info?.size}:${info?.mtimeMs}`

/** The child itself, or the source of a fork up to the time of the copy. */
interface Writer {
  readonly sessionID: string
  readonly until: number
}

/** Which version of each file one child has seen. It looks only at times and sizes, so that a read costs no more. */
export class View {
  private seen = new Map<string, string>()
  /** What the calls of its latest step have read. Its model wrote the other calls of that step without it. */
  private reads = { messageID: "", seen: new Map<string, string>() }

  /** The child is taken to know the files that were last changed before `since`, and what its `writers` wrote. */
  constructor(
    public since: number,
    public writers: readonly Writer[],
  ) {}

  /** Whether the file holds nothing that this child has missed. */
  knows(file: string, info: Stats | undefined): boolean {
    if (!info?.isFile()) return true
    return this.seen.has(file) ? this.seen.get(file) === stamp(info) : info.size === 0 || info.ctimeMs < this.since
  }

  has(file: string): boolean {
    return this.seen.has(file)
  }

  /** Call this first for each call. */
  step(messageID: string): void {
    if (messageID === this.reads.messageID) return
    for (const [file, version] of this.reads.seen) this.seen.set(file, version)
    this.reads = { messageID, seen: new Map() }
  }

  read(file: string, info: Stats | undefined): void {
    this.reads.seen.set(file, stamp(info))
  }

  saw(file: string, info: Stats | undefined): void {
    this.reads.seen.delete(file)
    this.seen.set(file, stamp(info))
  }

  missed(file: string): void {
    this.reads.seen.delete(file)
    this.seen.set(file, "")
  }

  /** A fork remembers what its source has read and written until `now`. */
  copy(source: View, now: number): void {
    this.seen = new Map([...source.seen, ...source.reads.seen, ...this.seen])
    this.writers = [...source.writers.map((each) => ({ ...each, until: Math.min(each.until, now) })), ...this.writers]
  }
}
