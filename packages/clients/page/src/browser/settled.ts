import { createEffect, createMemo, createSignal, on, onCleanup } from "solid-js"

/** Longer than a double click, and than a person needs to see a change and hold their finger back. */
const SETTLE_MS = 600

/** False at first, and for a moment after each change of `stamp`. A press in that moment was meant for what was before. */
export function createSettled(stamp: () => unknown[]) {
  const key = createMemo(() => JSON.stringify(stamp()))
  const [settled, setSettled] = createSignal(false)
  createEffect(
    on(key, () => {
      setSettled(false)
      const timer = setTimeout(() => setSettled(true), SETTLE_MS)
      onCleanup(() => clearTimeout(timer))
    }),
  )
  return settled
}

/** A key that is held down presses a button once. */
export const once = (event: KeyboardEvent) =>
  event.repeat && event.key === "Enter" && event.target instanceof HTMLButtonElement && event.preventDefault()
