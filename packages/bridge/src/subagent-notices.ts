import { Layer } from "effect"
import { SubagentRestart } from "#core/subagent/adapter/restart"
import { SubagentRunner } from "#core/subagent/adapter/runner"
import { SubagentTasks } from "#core/subagent/adapter/tasks"
import { SubagentWakeUps } from "#core/subagent/adapter/wake-ups"
import { SubagentRecovery } from "#core/subagent/delivery/recovery"
import { SubagentResults } from "#core/subagent/delivery/results"
import { SubagentAlerts } from "#core/subagent/policy/alerts"
import { SubagentKeepAlive } from "#core/subagent/provider/keep-alive"
import { RunRegistry } from "#core/subagent/run/registry"
import { SubagentDraft } from "#core/subagent/store/draft"
import { SubagentLedger } from "#core/subagent/store/ledger"
import { Config } from "#host/config"
import { Session } from "#host/session"
import { SessionExecution } from "#host/session-execution"
import { SessionModelRequest } from "#host/session-model-request"
import { SessionRunner } from "#host/session-runner"
import { SessionStore } from "#host/session-store"
import { SubagentJob } from "#host/subagent-job"
import { restart, type Amendment } from "./graph"

const results: Amendment[] = [
  {
    node: SubagentJob.node,
    deps: [SubagentLedger.node, SubagentResults.node, SubagentTasks.node],
    layer: () => Layer.effect(SubagentJob.Service, SubagentTasks.subagentJobs),
  },
  {
    node: restart,
    deps: [SubagentDraft.node, SubagentLedger.node, SubagentRecovery.node, SubagentTasks.node],
    layer: (theirs) => Layer.provide(theirs, SubagentRestart.layer),
  },
  {
    node: SessionRunner.node,
    deps: [Config.node, Session.node, SessionStore.node, RunRegistry.node, SubagentWakeUps.node],
    layer: (theirs) => Layer.provide(SubagentRunner.layer, theirs),
  },
  {
    node: SessionExecution.node,
    deps: [SubagentWakeUps.node],
    layer: (theirs) => Layer.provide(SubagentWakeUps.executions, theirs),
  },
]

const alerts: Amendment[] = [
  { node: restart, deps: [SubagentAlerts.node] },
  {
    node: SessionModelRequest.node,
    deps: [RunRegistry.node],
    layer: (theirs) => Layer.provide(SubagentKeepAlive.layer, theirs),
  },
]

export const amendments: readonly Amendment[] = [...results, ...alerts]
