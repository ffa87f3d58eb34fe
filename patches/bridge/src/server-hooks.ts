export * as ServerHooks from "./server-hooks.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Context, Effect, Layer } from "effect"
import { Hooks } from "#api/hooks"
import type * as Powers from "#api/powers"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { Job } from "#host/job"
import { Session } from "#host/session"
import { SessionEvent } from "#host/session-event"
import { SessionProjector } from "#host/session-projector"
import { SessionStore } from "#host/session-store"
import { around, restart, type Amendment } from "./graph"

/** What the plugins of the whole server have registered. It depends only on the bus, so any service can call them. */
export class Service extends Context.Service<Service, Hooks.Interface>()("@opencode/ServerHooks") {}

/** The `event` hook runs in the publisher's fiber, before any subscriber has the event. */
const make = Effect.gen(function* () {
  const hooks = Hooks.make()
  const bus = yield* Bus.Service
  yield* Effect.acquireRelease(
    bus.listen((event) => hooks.trigger("event", event as Powers.Event)),
    (unsubscribe) => unsubscribe,
  )
  return hooks
})

export const node = makeGlobalNode({ service: Service, layer: Layer.effect(Service, make), deps: [Bus.node] })

/** Marks a message of a server's plugin, which is not shown to its own hook. */
export const OWN = Symbol("own")

const sessions = Layer.effect(
  Session.Service,
  Effect.zipWith(Session.Service, Service, (theirs, hooks) => ({
    ...theirs,
    synthetic: Effect.fnUntraced(function* (input) {
      if (OWN in input) return yield* theirs.synthetic(input)
      const event: Powers.ServerHooks["synthetic"] = { ...input }
      yield* hooks.trigger("synthetic", event)
      // Only the reporters of jobs can be dropped unnoticed: they do not look at what they get back.
      return event.drop ? (undefined as never) : yield* theirs.synthetic(event)
    }),
  })),
)

export const describe = (
  id: string,
  noticeID: SessionMessage.ID,
  status: Job.Status,
  recovery: Job.Recovery,
): Powers.Job => {
  const common = { id, noticeID, type: recovery.kind, running: status === "running", cancelled: status === "cancelled" }
  if (recovery.kind === "subagent")
    return { ...common, title: recovery.description, sessionID: recovery.parentSessionID, agent: recovery.agent }
  return {
    ...common,
    title: recovery.kind === "shell" ? recovery.command : recovery.path,
    sessionID: recovery.sessionID,
  }
}

const jobs = Layer.effect(
  Job.Service,
  Effect.zipWith(Job.Service, Service, (theirs, hooks) => {
    // opencode gives a job's metadata back as it is, and nothing else that says whose job it is.
    const KEY = Symbol("recovery")
    const announce = (info: Job.Info | undefined) => {
      const recovery: Job.Recovery | undefined = Object(info?.metadata)[KEY]
      if (!info?.notificationID || !recovery) return Effect.void
      return hooks.trigger("job.background", describe(info.id, info.notificationID, info.status, recovery))
    }
    return {
      ...theirs,
      start: (input) => theirs.start({ ...input, metadata: { ...input.metadata, [KEY]: input.recovery } }),
      background: (id) => Effect.tap(theirs.background(id), announce),
      backgroundAll: (input) =>
        Effect.tap(theirs.backgroundAll(input), (moved) =>
          Effect.andThen(hooks.trigger("background", input), Effect.forEach(moved, announce)),
        ),
      cancelSession: (sessionID) =>
        Effect.andThen(hooks.trigger("remove", { sessionID }), theirs.cancelSession(sessionID)),
    } satisfies Job.Interface
  }),
)

/** Built before opencode's projectors, so the hook still finds what the undo is about to delete. */
const reverts = makeGlobalNode({
  name: "revert-hook",
  layer: Layer.effectDiscard(
    Effect.flatMap(Effect.all([Bus.Service, Service]), ([bus, hooks]) =>
      bus.project(SessionEvent.RevertEvent.Committed, ({ data }) =>
        hooks.trigger("revert", { sessionID: data.sessionID, messageID: data.to }),
      ),
    ),
  ),
  deps: [Bus.node, node],
})

class Restart extends Context.Service<Restart, { readonly resumeSuspendedSessions: Effect.Effect<void> }>()(restart) {}

/** opencode's own resuming is given jobs and a store from which the skipped sessions are missing. */
function resuming<E, R>(theirs: Layer.Layer<never, E, R>) {
  const skip = new Set<string>()
  const skipping = Layer.effectContext(
    Effect.zipWith(Job.Service, SessionStore.Service, (jobs, store) =>
      Context.make(Job.Service, {
        ...jobs,
        pendingBackground: Effect.map(jobs.pendingBackground, (rows) =>
          rows.filter(
            ({ recovery }) => !skip.has(recovery.kind === "subagent" ? recovery.childSessionID : recovery.sessionID),
          ),
        ),
      }).pipe(
        Context.add(SessionStore.Service, {
          ...store,
          releaseChildClaims: (except) => store.releaseChildClaims([...except, ...(skip as Set<Session.ID>)]),
        }),
      ),
    ),
  )
  const hooked = Effect.zipWith(Restart, Service, ({ resumeSuspendedSessions }, hooks) => ({
    resumeSuspendedSessions: hooks
      .trigger("resume.before", { skip })
      .pipe(Effect.andThen(resumeSuspendedSessions), Effect.andThen(hooks.trigger("resume.after", {}))),
  }))
  return Layer.provide(Layer.effect(Restart, hooked), Layer.provide(theirs, skipping))
}

export const amendments: readonly Amendment[] = [
  { node: Session.node, deps: [node], layer: around(sessions) },
  { node: Job.node, deps: [node], layer: around(jobs) },
  { node: SessionProjector.node, deps: [reverts] },
  { node: restart, deps: [node], layer: resuming },
]
