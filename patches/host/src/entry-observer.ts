export * as ConfigEntryObserver from "./entry-observer.js"

import type { EventDomain } from "@opencode/plugin/effect/event"
import { Effect, type Scope } from "effect"
import type { Config } from "./config.js"

/** Keeps `entries` current, and runs `reload` after each change of the config. */
export const observe: (
  config: Config.Interface,
  event: EventDomain,
  reload: Effect.Effect<void>,
) => Effect.Effect<{ readonly entries: Config.Entries }, never, Scope.Scope> = () => Effect.die("Only `dev` has this")
