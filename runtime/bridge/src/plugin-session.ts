import { Effect } from "effect"
import { PluginSessionDomain } from "#core/plugin/session-domain"
import { SessionChildFork } from "#core/session/child-fork"
import { Session } from "#host/session"
import { amend } from "./graph"
import { supervisor } from "./plugins"

interface Domain {
  readonly interrupt: (input: { readonly sessionID: Session.ID }) => Effect.Effect<unknown, unknown>
}

export type MakeHost = (...args: unknown[]) => Effect.Effect<{ readonly session: Domain }, unknown, unknown>

export const graph = amend([{ node: supervisor, deps: [SessionChildFork.node] }])

export const pluginHost =
  (make: MakeHost): MakeHost =>
  (...args) =>
    Effect.gen(function* () {
      const sessions = yield* Session.Service
      const host = yield* make(...args)
      return { ...host, session: { ...host.session, ...PluginSessionDomain.make(sessions) } }
    })
