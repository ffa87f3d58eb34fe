import { Effect, Layer } from "effect"
import { PluginSessionDomain } from "#core/plugin/session-domain"
import { Session } from "#host/session"
import { layer } from "./child-fork"
import type { Amendment } from "./graph"

interface Domain {
  readonly interrupt: (input: { readonly sessionID: Session.ID }) => Effect.Effect<unknown, unknown>
}

export type MakeHost = (...args: unknown[]) => Effect.Effect<{ readonly session: Domain }, unknown, unknown>

export const amendments: readonly Amendment[] = [{ node: Session.node, layer: (stock) => Layer.provide(layer, stock) }]

export const pluginHost =
  (make: MakeHost): MakeHost =>
  (...args) =>
    Effect.gen(function* () {
      const sessions = yield* Session.Service
      const host = yield* make(...args)
      return { ...host, session: { ...host.session, ...PluginSessionDomain.make(sessions) } }
    })
