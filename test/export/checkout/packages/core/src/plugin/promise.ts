export * as PluginPromise from "./promise.js"

import type { Effect, Scope } from "effect"
import type { SessionDomain as EffectDomain } from "../../../plugin/src/effect/session.js"
import type { SessionDomain } from "../../../plugin/src/promise/session.js"

export declare function fromPromise(plugin: { id: string; setup(ctx: { session: SessionDomain }): Promise<void> }): {
  effect(host: { session: EffectDomain }): Effect.Effect<void, never, Scope.Scope>
}
