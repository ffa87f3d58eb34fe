/** Gives every wait of one lab a deadline and a failure that says what did not happen. */
export class Waits {
  private readonly open = new Set<AbortController>()
  private closed = false

  constructor(
    readonly timeout: number,
    private readonly diagnose: () => string,
  ) {}

  /** `start` gets a signal that aborts once the wait is over, however it ended. */
  for<T>(what: string, start: (signal: AbortSignal) => Promise<T>, timeout = this.timeout): Promise<T> {
    if (this.closed) return new Promise(() => {})
    // Made here, so that the stack points at the caller and not at a timer.
    const error = new Error(`Timed out after ${timeout} ms waiting for ${what}`)
    const over = new AbortController()
    const result = new Promise<T>((resolve, reject) => {
      const timer = setTimeout(
        () => reject(Object.assign(error, { message: error.message + this.diagnose() })),
        timeout,
      )
      this.open.add(over)
      over.signal.addEventListener("abort", () => {
        clearTimeout(timer)
        this.open.delete(over)
      })
      start(over.signal).then(resolve, (cause) => this.closed || reject(cause))
    })
    return detached(result.finally(() => over.abort()))
  }

  /** Abandons the open waits, so that none keeps the process alive. */
  close() {
    this.closed = true
    this.open.forEach((over) => over.abort())
  }
}

/** Lets a promise be awaited late or never, without an unhandled rejection meanwhile. */
export function detached<T>(promise: Promise<T>) {
  promise.catch(() => {})
  return promise
}

export interface WaitOptions {
  /** Looks only at what was recorded after this `mark()`. */
  since?: number
  what?: string
  timeout?: number
}

/** An append-only record that can be waited on. */
export class Journal<T> {
  readonly all: T[] = []
  private readonly listeners = new Set<(item: T) => void>()

  constructor(
    private readonly waits: Waits,
    private readonly keep = true,
  ) {}

  add(item: T) {
    if (this.keep) this.all.push(item)
    this.listeners.forEach((listener) => listener(item))
  }

  mark() {
    return this.all.length
  }

  since(mark: number) {
    return this.all.slice(mark)
  }

  /** Calls `listener` with each later item, until `signal` aborts. */
  on(listener: (item: T) => void, signal?: AbortSignal) {
    this.listeners.add(listener)
    signal?.addEventListener("abort", () => this.listeners.delete(listener))
  }

  /** The first match, whether it is already recorded or still to come. */
  until(matches: (item: T) => unknown, options: WaitOptions = {}) {
    return this.waits.for(
      options.what ?? String(matches),
      (signal) => this.find(matches, options.since ?? 0, signal),
      options.timeout,
    )
  }

  /** `until` without a deadline, for composing into one wait. */
  find(matches: (item: T) => unknown, since: number, signal: AbortSignal) {
    return new Promise<T>((resolve, reject) => {
      const past = this.since(since).find(matches)
      if (past) return resolve(past)
      const listener = (item: T) => {
        try {
          if (!matches(item)) return
          resolve(item)
        } catch (error) {
          reject(error)
        }
        leave()
      }
      // One wait can look for many items in turn, with the same signal.
      const leave = () => {
        this.listeners.delete(listener)
        signal.removeEventListener("abort", leave)
      }
      this.listeners.add(listener)
      signal.addEventListener("abort", leave)
    })
  }
}
