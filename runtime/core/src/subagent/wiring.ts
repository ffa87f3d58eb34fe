export * as SubagentWiring from "./wiring.js"

import type { Plugin } from "@opencode/plugin/effect/plugin"
import { Context, Effect, Layer, Scope } from "effect"

const FLAG = "subagent_supervision"

/**
 * Whether `OPENCODE_FLAGS` names our flag. The services are the whole server's, so the config of a location cannot turn
 * them on. Neither does `all`, nor a development build.
 */
export const enabled = (flags = process.env.OPENCODE_FLAGS ?? ""): boolean =>
  flags
    .split(",")
    .map((flag) => flag.trim())
    .findLast((flag) => flag === FLAG || flag === `-${FLAG}`) === FLAG

interface Options {
  readonly layer: Layer.Any
  readonly deps: readonly unknown[]
}

/** What supervision does to a node of the layer graph: more dependencies, and a layer that is made from the node's own. */
export interface Change<Theirs, Ours, Deps> {
  readonly deps: Deps
  readonly layer?: (theirs: Theirs) => Ours
}

type Amended<Base extends Options, Ours, Deps extends readonly unknown[]> = Omit<Base, "layer" | "deps"> & {
  readonly layer: Ours
  readonly deps: readonly [...Base["deps"], ...Deps]
}

/** Makes the change. A later change is the outer one. */
export function apply<
  const Base extends Options,
  const Deps extends readonly unknown[],
  Ours extends Layer.Any = Base["layer"],
>(options: Base, { deps, layer }: Change<Base["layer"], Ours, Deps>): Amended<Base, Ours, Deps> {
  // A wrapper and the module that it wraps import each other, so it may not be there yet.
  const wrapped = layer && Layer.suspend(() => layer(options.layer) as Layer.Any as Layer.Layer<never>)
  const amended: Options = { ...options, layer: wrapped ?? options.layer, deps: [...options.deps, ...deps] }
  return amended as Amended<Base, Ours, Deps>
}

/** The options of a node, changed only if the flag is on. The type is that with the flag on, which checks the dependencies. */
export function amend<
  const Base extends Options,
  const Deps extends readonly unknown[],
  Ours extends Layer.Any = Base["layer"],
>(options: Base, change: () => Change<Base["layer"], Ours, Deps>): Amended<Base, NoInfer<Ours>, NoInfer<Deps>> {
  return enabled() ? apply(options, change()) : (options as Options as Amended<Base, Ours, Deps>)
}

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
