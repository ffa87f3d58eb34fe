export * as ToolInputTap from "./tool-input.js"

import type { Bus } from "#host/bus"

export interface Delta {
  readonly sessionID: string
  readonly assistantMessageID: string
  readonly id: string
  readonly text: string
}

// Tool input arrives token by token and is never published. It goes beside the bus, so that a token costs one call.
const taps = new WeakMap<object, Set<(delta: Delta) => void>>()

export function emit(bus: Pick<Bus.Interface, "publish">, delta: Delta): void {
  for (const listener of taps.get(bus) ?? []) listener(delta)
}

/** The listener lives as long as the bus, and must not throw. */
export function listen(bus: Bus.Interface, listener: (delta: Delta) => void): void {
  taps.set(bus, (taps.get(bus) ?? new Set()).add(listener))
}
