import { Effect } from "effect"
import type { ServerPlugin } from "#api/powers"
import { SubagentStorage } from "../store/storage.js"
import { Supervisor } from "../supervisor.js"
import { HostOptions } from "./options.js"

/** The supervisor in our binary, which has every power. */
export const supervisor: ServerPlugin = {
  id: SubagentStorage.PLUGIN_ID,
  server: Effect.fnUntraced(function* (ctx) {
    const options = yield* HostOptions.receive
    const parts = yield* Supervisor.start({
      ...ctx,
      lacks: () => false,
      keepsJobs: () => true,
      caughtUp: Effect.void,
      reported: () => Effect.succeed(false),
    })
    return parts.map(({ id, effect }) => ({ id, effect: (location) => effect(options.addTo(location)) }))
  }),
}
