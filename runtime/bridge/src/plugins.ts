import type { Context as PluginContext } from "@opencode/plugin/effect/plugin"
import { Context, Effect, Scope } from "effect"

interface Plugin {
  readonly id: string
  readonly effect: (ctx: PluginContext) => Effect.Effect<void, never, unknown>
}

/** The host's function that lists its built-in plugins. */
export type List = () => Effect.Effect<{ readonly pre: readonly Plugin[] }, never, unknown>

/** Adds a built-in plugin. It gets the services of its location, and ours, and keeps the scope that it is run in. */
export const add =
  (list: List, plugin: Plugin): List =>
  () =>
    Effect.gen(function* () {
      const services = Context.omit(Scope.Scope)(yield* Effect.context<never>())
      const plugins = yield* list()
      const ours: Plugin = { id: plugin.id, effect: (ctx) => Effect.provideContext(plugin.effect(ctx), services) }
      return { ...plugins, pre: [...plugins.pre, ours] }
    })

/** The node that runs the built-in plugins. What it depends on is what they are given. */
export const supervisor = "plugin-supervisor"
