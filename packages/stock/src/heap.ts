// A client connects at once, and would wait for the collector.
const AFTER_FIRST_CLIENT_MS = 50

/**
 * Asks for a collection, without waiting for it. The engine lets twice as much garbage gather as its last full collection
 * left alive. Whether one falls in start-up, when little is alive, is otherwise a race between two of its timers, and
 * losing it adds about 70 MB to the peak of a busy server.
 */
export function collect(): void {
  setTimeout(() => Bun.gc(false), AFTER_FIRST_CLIENT_MS).unref()
}
