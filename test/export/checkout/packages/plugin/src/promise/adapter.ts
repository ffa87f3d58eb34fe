import { ClientApi } from "@opencode/protocol/client"
import type { Effect } from "effect"
import type { HttpApiEndpoint } from "effect/http-api"
import type { SessionDomain as EffectDomain } from "../effect/session.js"
import type { SessionDomain } from "./session.js"

type PromiseContext = { session: SessionDomain }
type Adapt = <Call>(route: HttpApiEndpoint.Top, effect: (input: never) => Effect.Effect<unknown, unknown>) => Call

const { endpoints: SessionEndpoints } = ClientApi.groups["server.session"]

export function adapt(host: { session: EffectDomain }, adaptApiMethod: Adapt): PromiseContext {
  const call = <Call>(name: "get" | "switchAgent") =>
    adaptApiMethod<Call>(SessionEndpoints[`session.${name}`], host.session[name])
  return { session: { hook: "nothing", get: call("get"), switchAgent: call("switchAgent") } }
}
