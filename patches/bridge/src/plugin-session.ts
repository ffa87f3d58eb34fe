import { Effect } from "effect"
import type * as Powers from "#api/powers"
import { PluginSessionDomain } from "./plugin/session-domain"
import { Config } from "#host/config"
import { Session } from "#host/session"
import { Shell } from "#host/shell"
import type { Amendment } from "./graph"
import { ServerHooks } from "./server-hooks"

interface Domain {
  readonly interrupt: (input: { readonly sessionID: Session.ID }) => Effect.Effect<unknown, unknown>
}

type MakeHost = (
  ...args: unknown[]
) => Effect.Effect<{ readonly session: Domain; readonly shell: object }, unknown, unknown>

export const amendments: readonly Amendment[] = [
  { node: "@opencode/Plugin", deps: [Config.node, Shell.node, ServerHooks.node] },
]

/** Adds to what the plugins of a location get: more calls on sessions, the config, and the location's shells. */
export const pluginHost =
  (make: MakeHost): MakeHost =>
  (...args) =>
    Effect.gen(function* () {
      const added = PluginSessionDomain.make(yield* Session.Service)
      const hooks = yield* ServerHooks.Service
      const { entries } = yield* Config.Service
      const { list, get, remove } = yield* Shell.Service
      const host = yield* make(...args)

      const interrupt: Domain["interrupt"] = (input) =>
        Effect.uninterruptible(Effect.andThen(hooks.trigger("plugin.interrupt", input), host.session.interrupt(input)))

      const fork = Effect.fnUntraced(function* (input: Powers.ForkInput) {
        const event: Powers.ServerHooks["plugin.fork"] = { fork: added.fork }
        yield* hooks.trigger("plugin.fork", event)
        return yield* event.fork(input)
      })

      const session = { ...host.session, ...added, interrupt, fork }
      return { ...host, session, config: { entries }, shell: { ...host.shell, list, get, remove } }
    })
