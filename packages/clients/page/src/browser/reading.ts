import { createEffect, createMemo, createSignal, on, onCleanup } from "solid-js"
import { coalesce } from "#view/coalesce"
import { messageOf } from "./rpc"

const RETRY_MS = 2000

/** Loads a value, and again whenever `stamp` gives something else. The last one stays meanwhile, and after a failure. */
export function createReading<Value>(stamp: () => unknown[], load: (signal: AbortSignal) => Promise<Value>) {
  const [value, setValue] = createSignal<Value>()
  const [error, setError] = createSignal<string>()
  const closed = new AbortController()
  const retry: { timer?: ReturnType<typeof setTimeout> } = {}
  const refresh = coalesce(closed.signal, () =>
    load(closed.signal).then(
      (loaded) => {
        setValue(() => loaded)
        setError(undefined)
      },
      (failure) => {
        setError(messageOf(failure))
        clearTimeout(retry.timer)
        retry.timer = setTimeout(refresh, RETRY_MS)
      },
    ),
  )
  const key = createMemo(() => JSON.stringify(stamp()))
  createEffect(on(key, refresh))
  onCleanup(() => closed.abort())
  return { value, error }
}
