export * as SubagentWiring from "./wiring.js"

import type { Plugin } from "@opencode/plugin/effect/plugin"
import { Context, Effect, Layer, Scope } from "effect"

/** The built-in plugins that `plugin` has added. Each has its services already. */
export const Plugins = Context.Reference<readonly Plugin<Scope.Scope>[]>("@opencode/SubagentWiring/Plugins", {
  defaultValue: () => [],
})

/** Adds a built-in plugin for the layer that lists them. It keeps the scope that it is run in. */
export const plugin = <Needs>({ id, effect }: Plugin<Needs>) =>
  Layer.effect(
    Plugins,
    Effect.gen(function* () {
      const services = Context.omit(Scope.Scope)(yield* Effect.context<Exclude<Needs, Scope.Scope>>())
      const provided = ((ctx) => Effect.provideContext(effect(ctx), services)) as Plugin<Scope.Scope>["effect"]
      // Those that are there already come from outer layers, and so from later changes.
      return [{ id, effect: provided }, ...(yield* Plugins)]
    }),
  )
