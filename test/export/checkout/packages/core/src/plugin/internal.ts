export * as PluginInternal from "./internal.js"

import type { Plugin } from "@opencode/plugin/effect/plugin"
import { LayerNode } from "@opencode/util/effect/layer-node"
import { Context, Effect, type Scope } from "effect"
import { Bus } from "../bus.js"
import { Config } from "../config.js"

// Upstream offers many more. These are the ones that our plugins take from it.
type Offered = Bus.Service | Config.Service
type BuiltIn = Plugin<Offered | Scope.Scope>

export const requirements = LayerNode.group([Bus.node, Config.node])

const pre = [{ id: "first", effect: () => Effect.void }] as const satisfies readonly BuiltIn[]

export const list = Effect.fnUntraced(function* () {
  const offered = Context.pick(Bus.Service, Config.Service)(yield* Effect.context<Offered>())
  const supply = (all: readonly BuiltIn[]) =>
    all.map(({ id, effect }): Plugin => ({ id, effect: (ctx) => Effect.provide(effect(ctx), offered) }))
  return { pre: supply(pre), post: supply([]) }
})
