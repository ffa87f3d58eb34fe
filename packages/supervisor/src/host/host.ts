export * as Host from "./host.js"

import { Context, type Effect } from "effect"
import type { LocationContext, ServerContext } from "#api/powers"

export type { Sessions } from "#api/powers"

/**
 * The powers that stock opencode lacks and that cannot be made up for in full. From 2.3 it also has no subagent in the
 * `foreground`. It lacks `events`, and a hook on permission `rules`, until each has been seen to work.
 */
export type Power = "fork" | "history" | "notices" | "config" | "inbox" | "foreground" | "events" | "rules"

export interface Interface extends ServerContext {
  readonly lacks: (power: Power) => boolean
  /** Whether opencode is to keep a job for each background child of this session. */
  readonly keepsJobs: (sessionID: string) => boolean
  /** Waits until the `event` hook has had all that has been published. */
  readonly caughtUp: Effect.Effect<void>
  /**
   * Whether opencode has sent its own notice of a child since that time, and nothing could keep it from doing so. The
   * parent's model then reads `text` in its place.
   */
  readonly reported: (childID: string, since: number, text: Effect.Effect<string>) => Effect.Effect<boolean>
}

/** The opencode that runs the supervisor. Only this folder knows whether that is our binary or stock. */
export class Service extends Context.Service<Service, Interface>()("@opencode/Supervisor/Host") {}

/** One project directory of it. Agents, models, permission rules and settings belong to a location. */
export class Location extends Context.Service<Location, LocationContext>()("@opencode/Supervisor/Location") {}
