import { SubagentStatePlugin } from "#core/plugin/subagent-state"
import { JobWatch } from "#core/subagent/job-watch"
import { SubagentState } from "#core/subagent/state"
import { ToolInputTap } from "#core/subagent/adapter/tool-input"
import type { Bus } from "#host/bus"
import { extend, type NodeOptions } from "./node"
import { add, type List } from "./plugins"

export const jobNode = (node: NodeOptions): NodeOptions => extend(node, JobWatch.layer)

export const sessionNode = (node: NodeOptions): NodeOptions => extend(node, SubagentState.layer)

export const plugins = (list: List): List => add(list, SubagentStatePlugin.Plugin)

export const toolInputDelta = (host: {
  readonly bus: Bus.Interface
  readonly step: Pick<ToolInputTap.Delta, "sessionID" | "assistantMessageID">
  readonly event: Pick<ToolInputTap.Delta, "id" | "text">
}): void =>
  ToolInputTap.emit(host.bus, {
    sessionID: host.step.sessionID,
    assistantMessageID: host.step.assistantMessageID,
    id: host.event.id,
    text: host.event.text,
  })
