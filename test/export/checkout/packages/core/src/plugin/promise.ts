export * as PluginPromise from "./promise.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import type { Effect, Scope } from "effect"
import type { SessionDomain } from "../../../plugin/src/promise/session.js"

export declare function fromPromise(plugin: { id: string; setup(ctx: { session: SessionDomain }): Promise<void> }): {
  effect(host: Context): Effect.Effect<void, never, Scope.Scope>
}
