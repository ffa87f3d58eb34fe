/** The least pause between two runs. A server that is slow to answer gets a longer one. */
const PAUSE_MS = 200

/** Runs `task` at once. Calls that come while it runs, or in the pause after it, lead to one more run. */
export function coalesce(signal: AbortSignal, task: () => Promise<void>) {
  const state: { stale: boolean; busy: boolean; pause?: ReturnType<typeof setTimeout> } = { stale: false, busy: false }
  const run = async () => {
    state.busy = state.stale && !signal.aborted
    if (!state.busy) return
    state.stale = false
    const started = performance.now()
    await task()
    if (signal.aborted) return
    state.pause = setTimeout(run, Math.min(2000, Math.max(PAUSE_MS, 2 * (performance.now() - started))))
  }
  signal.addEventListener("abort", () => clearTimeout(state.pause))
  return () => {
    state.stale = true
    if (!state.busy) void run()
  }
}
