export * as Supervisor from "./supervisor.js"

import { Context, Effect, Layer, type Scope } from "effect"
import type { LocationPlugin } from "#api/powers"
import { Changes } from "./changes/changes.js"
import { ChangesHooks } from "./changes/register.js"
import { SubagentControl } from "./control/control.js"
import { SubagentFork } from "./control/fork.js"
import { SubagentOrder } from "./control/order.js"
import { SubagentShells } from "./control/shells.js"
import { SubagentOutbox } from "./delivery/outbox.js"
import { SubagentUndo } from "./delivery/undo.js"
import { Host } from "./host/host.js"
import { SessionObserver } from "./host/observer.js"
import { SubagentAlerts } from "./policy/alerts.js"
import { SubagentHold } from "./policy/hold.js"
import { SubagentMeters } from "./policy/meters.js"
import { SubagentRescue } from "./policy/rescue.js"
import { SubagentReview } from "./policy/review.js"
import { SubagentRules } from "./policy/rules.js"
import { SubagentFit } from "./provider/fit.js"
import { SubagentRequest } from "./request.js"
import { SubagentAnnouncer } from "./rpc/announce.js"
import { SubagentRpc } from "./rpc/methods.js"
import { SubagentSnapshot } from "./rpc/snapshot.js"
import { RunFeed } from "./run/feed.js"
import { RunRegistry } from "./run/registry.js"
import { SubagentDraft } from "./store/draft.js"
import { SubagentFamily } from "./store/family.js"
import { SubagentLedger } from "./store/ledger.js"
import { ShellOutput } from "./store/shell-output.js"
import { SubagentStorage } from "./store/storage.js"
import { SubagentTimings } from "./store/timings.js"
import { SubagentJobs } from "./task/jobs.js"
import { TaskJournal } from "./task/journal.js"
import { SubagentRecovery } from "./task/recovery.js"
import { SubagentTasks } from "./task/tasks.js"
import { SubagentTool } from "./tool/subagent.js"
import { SuperviseTools } from "./tool/tools.js"

const then =
  <A, R>(next: Layer.Layer<A, never, R>) =>
  <B, S>(before: Layer.Layer<B, never, S>) =>
    Layer.provideMerge(next, before)

/** What exists once for the server. Each part builds on those above it, and hears of an event after them. */
export const layer = SessionObserver.layer.pipe(
  then(SubagentFamily.layer),
  then(SubagentLedger.layer),
  then(RunRegistry.layer),
  then(RunFeed.layer),
  then(SubagentDraft.layer),
  then(Layer.effectDiscard(ShellOutput.record)),
  then(SubagentOutbox.layer),
  then(Changes.layer),
  then(Layer.effectDiscard(SubagentStorage.sweep)),
  then(SubagentTasks.layer),
  then(SubagentJobs.layer),
  then(SubagentAnnouncer.layer),
  then(SubagentAlerts.layer),
  then(SubagentMeters.layer),
  then(SubagentRescue.layer),
  then(SubagentUndo.layer),
  then(SubagentFork.layer),
  then(TaskJournal.layer),
  then(SubagentTimings.layer),
  then(SubagentRecovery.layer),
)

/** What each location gets. It stays when the user turns the tools off. */
const hooks = Effect.all([
  SubagentRules.register,
  SubagentTool.register,
  SubagentRescue.register,
  SubagentRequest.register,
  SubagentFit.register,
  // Before the review, whose check asks once for all that the rules and plan mode want asked.
  ChangesHooks.register,
  SubagentReview.register,
  SubagentHold.register,
  SubagentOrder.register,
  SubagentShells.record,
  SubagentSnapshot.register,
])

const tools = Effect.provideServiceEffect(
  Effect.all([SubagentRpc.register, SuperviseTools.register]),
  SubagentControl.Service,
  SubagentControl.make,
)

/** Starts the supervisor on a host, and gives the two parts that it adds to each location. */
export const start = Effect.fnUntraced(function* (host: Host.Interface) {
  const services = yield* Layer.build(Layer.provideMerge(layer, Layer.succeed(Host.Service, host)))
  type Needs = (typeof services extends Context.Context<infer Each> ? Each : never) | Host.Location | Scope.Scope
  const part = (id: string, register: Effect.Effect<unknown, never, Needs>): LocationPlugin => ({
    id,
    effect: (ctx) => Effect.asVoid(Effect.provideContext(register, Context.add(services, Host.Location, ctx))),
  })
  return [part("opencode.subagent.state", hooks), part(SubagentStorage.PLUGIN_ID, tools)]
})
