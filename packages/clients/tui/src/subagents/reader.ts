import { setTimeout as sleep } from "node:timers/promises"
import { onCleanup } from "solid-js"
import { coalesce } from "#view/coalesce"

/** The pause before a reading that failed is tried again. */
const RETRY_MS = 2000

export const typeOf = (error: unknown) => (error instanceof Object && "type" in error ? error.type : undefined)

/**
 * Gives a function that has `read` called, once for a burst of calls, and again for as long as it gives false. All of
 * that ends with the current reactive scope.
 */
export function reader(read: (signal: AbortSignal) => Promise<boolean>) {
  const closed = new AbortController()
  onCleanup(() => closed.abort())
  const refresh = coalesce(closed.signal, async () => {
    if (await read(closed.signal)) return
    await sleep(RETRY_MS, undefined, { ref: false })
    refresh()
  })
  return refresh
}
