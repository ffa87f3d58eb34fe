import { Layer } from "effect"
import { SubagentStatePlugin } from "#core/plugin/subagent-state"
import { SubagentJobs } from "#core/subagent/adapter/jobs"
import { SubagentAnnouncer } from "#core/subagent/announce"
import { SubagentStatus } from "#core/subagent/read/status"
import { RunRegistry } from "#core/subagent/run/registry"
import { ToolInputTap } from "#core/subagent/adapter/tool-input"
import { SubagentWiring } from "#core/subagent/wiring"
import type { Bus } from "#host/bus"
import { Job } from "#host/job"
import { restart, type Amendment } from "./graph"
import { supervisor } from "./plugins"

export const amendments: readonly Amendment[] = [
  { node: Job.node, deps: [RunRegistry.node], layer: (theirs) => Layer.provide(SubagentJobs.layer, theirs) },
  { node: restart, deps: [SubagentAnnouncer.node] },
  {
    node: supervisor,
    deps: [RunRegistry.node, SubagentStatus.node],
    layer: (theirs) => Layer.provide(theirs, SubagentWiring.plugin(SubagentStatePlugin.Plugin)),
  },
]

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
