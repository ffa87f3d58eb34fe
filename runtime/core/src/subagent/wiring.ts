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
  readonly name?: string
  readonly service?: unknown
  readonly layer: Layer.Any
  readonly deps: readonly unknown[]
}

/** What supervision does to a node of the layer graph: more dependencies, and a layer that is made from the node's own. */
interface Change<Theirs> {
  readonly deps: readonly unknown[]
  readonly layer?: (theirs: Theirs) => Layer.Any
}

type Amended<Base extends Options, Made extends Change<never>> = {
  readonly [Key in keyof Base as Exclude<Key, "layer" | "deps">]: Base[Key]
} & {
  readonly layer: Made extends { readonly layer: (theirs: never) => infer Ours } ? Ours : Base["layer"]
  readonly deps: Made["deps"] extends infer Deps extends readonly unknown[]
    ? readonly [...Base["deps"], ...Deps]
    : never
}

/** Makes the change. A later change is the outer one. */
export function apply<const Base extends Options, const Made extends Change<Base["layer"]>>(
  options: Base,
  { deps, layer }: Made,
) {
  // A wrapper and the module that it wraps import each other, so it may not be there yet.
  const wrapped = layer && Layer.suspend(() => layer(options.layer) as Layer.Layer<never>)
  const amended: Options = { ...options, layer: wrapped ?? options.layer, deps: [...options.deps, ...deps] }
  return amended as Amended<Base, Made>
}

/** The options of a node, changed only if the flag is on. The type is that with the flag on, which checks the dependencies. */
export function amend<const Base extends Options, const Made extends Change<Base["layer"]>>(
  options: Base,
  change: () => Made,
): Amended<Base, Made> {
  return enabled() ? apply(options, change()) : (options as Options as Amended<Base, Made>)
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
