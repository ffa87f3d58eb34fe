/**
 * Asks for a collection, without waiting for it. The engine lets twice as much garbage gather as its last full collection
 * left alive. Whether one falls in start-up, when little is alive, is otherwise a race between two of its timers, and
 * losing it adds about 70 MB to the peak of a busy server.
 */
export function collect(): void {
  Bun.gc(false)
}
