import { SubagentControl } from "#core/subagent/control"
import { SubagentUndo } from "#core/subagent/delivery/undo"
import { SubagentLimits } from "#core/subagent/policy/limits"
import { SubagentMeters } from "#core/subagent/policy/meters"
import { SubagentRescue } from "#core/subagent/policy/rescue"
import { SubagentReminder } from "#core/subagent/provider/reminder"
import { RunRegistry } from "#core/subagent/run/registry"
import { SubagentDraft } from "#core/subagent/store/draft"
import { SubagentSpending } from "#core/subagent/store/spending"
import { SubagentUndone } from "#core/subagent/store/undone"
import { Bus } from "#host/bus"
import { Session } from "#host/session"
import { SessionModelRequest } from "#host/session-model-request"
import { SessionProjector } from "#host/session-projector"
import { SessionRunner } from "#host/session-runner"
import { around, restart, type Amendment } from "./graph"

export const amendments: readonly Amendment[] = [
  { node: SessionProjector.node, deps: [SubagentSpending.node, SubagentUndone.node] },
  { node: restart, deps: [SubagentUndo.node] },
  {
    node: SessionModelRequest.node,
    deps: [Bus.node, Session.node, RunRegistry.node, SubagentDraft.node],
    layer: around(SubagentReminder.layer),
  },
  {
    node: SessionModelRequest.node,
    deps: [
      Bus.node,
      RunRegistry.node,
      SubagentControl.node,
      SubagentMeters.node,
      SubagentRescue.node,
      SubagentSpending.node,
    ],
    layer: around(SubagentLimits.layer),
  },
  { node: SessionRunner.node, deps: [SubagentRescue.guard] },
]
