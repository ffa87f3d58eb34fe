export * as HostOptions from "./options.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import { Effect, Function } from "effect"
import type { ConfigEntry, LocationContext } from "#api/powers"
import type { Subagent } from "#api/subagent"
import { SubagentSettings } from "../policy/settings.js"

// A config that names the plugin also works with our binary, which has a supervisor already. That one takes the
// plugin's options. The two are separate copies of this code, so they meet on the global object.
const BUILT_IN = Symbol.for("opencode-supervise/built-in")

type Receiver = Map<string, ConfigEntry>

const shared = globalThis as { [BUILT_IN]?: Receiver }

/** The plugin's `options` as one more config file, which overrides the others. */
export function entry(
  { stall_timeout, ...given }: Context["options"],
  problems: readonly Subagent.Problem[] = [],
): ConfigEntry {
  const rest = { ...given, [SubagentSettings.FILE_PROBLEMS]: problems }
  return {
    type: "document",
    options: true,
    info: { experimental: { subagent_stall_timeout: stall_timeout, subagent_supervision: rest } },
  }
}

export const isBuiltIn = (): boolean => shared[BUILT_IN] !== undefined

/** Gives the options of a location to the supervisor of our binary, for as long as the plugin is loaded there. */
export const handOver = ({ location, options }: Context) =>
  Effect.acquireRelease(
    Effect.sync(() => void shared[BUILT_IN]?.set(location.directory, entry(options))),
    () => Effect.sync(() => shared[BUILT_IN]?.delete(location.directory)),
  )

export const receive = Effect.sync(() => {
  const given: Receiver = (shared[BUILT_IN] = new Map())
  // The list stays the same until a file or the options change, so that it is read only once.
  const joined = Function.memoize((options: ConfigEntry) =>
    Function.memoize((files: readonly ConfigEntry[]) => [...files, options]),
  )
  return {
    addTo: (ctx: LocationContext): LocationContext => ({
      ...ctx,
      config: {
        entries: () =>
          Effect.map(ctx.config.entries(), (files) => {
            const options = given.get(ctx.location.directory)
            return options ? joined(options)(files) : files
          }),
      },
    }),
  }
})
