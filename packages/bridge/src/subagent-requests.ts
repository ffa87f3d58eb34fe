import { Struct } from "effect"
import { SubagentStreamingSetting } from "#core/subagent/policy/streaming-setting"
import { SubagentRequest } from "#core/subagent/provider/request"
import { RunRegistry } from "#core/subagent/run/registry"
import { Config } from "#host/config"
import { SessionModelRequest } from "#host/session-model-request"
import { SessionStore } from "#host/session-store"
import { around, type Amendment } from "./graph"

export const amendments: readonly Amendment[] = [
  {
    node: SessionModelRequest.node,
    deps: [Config.node, SessionStore.node, RunRegistry.node],
    layer: around(SubagentRequest.layer),
  },
]

type Load = (model: { readonly settings?: Readonly<Record<string, unknown>> }, ...rest: unknown[]) => unknown

/** opencode hands each setting that it does not know to the provider's package, and some put those in the body. */
export const withoutSetting =
  (theirs: Load): Load =>
  (model, ...rest) =>
    theirs(
      { ...model, settings: model.settings && Struct.omit(model.settings, [SubagentStreamingSetting.KEY]) },
      ...rest,
    )
