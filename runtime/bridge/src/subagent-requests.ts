import { SubagentRequest } from "#core/subagent/provider/request"
import { Config } from "#host/config"
import { SessionModelRequest } from "#host/session-model-request"
import { SessionStore } from "#host/session-store"
import { amend, around } from "./graph"

export const graph = amend([
  { node: SessionModelRequest.node, deps: [Config.node, SessionStore.node], layer: around(SubagentRequest.layer) },
])
