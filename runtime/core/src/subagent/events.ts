export * as SubagentEvents from "./events.js"

import type { Tool } from "@opencode/schema/tool"
import { Context, Effect, FiberSet, Layer, Predicate, Semaphore } from "effect"
import { Subagent } from "#api/subagent"
import { Bus } from "#host/bus"
import type { Session } from "#host/session"
import { SessionLineage } from "../session/lineage.js"
import { SessionObserver } from "../session/observer.js"
import { SubagentActivity } from "./activity.js"
import { SubagentLedger } from "./store/ledger.js"
import { SubagentLive } from "./live.js"
import { SubagentStatus } from "./read/status.js"

export interface Interface {
  /** Records and announces that a tool call starts, reuses or forks a child. Call it before the prompt. */
  readonly link: (
    call: Pick<Tool.Context, "sessionID" | "messageID"> & { readonly id: string },
    child: Pick<Subagent.Link, "childSessionID" | "background" | "reused"> & { readonly description?: string },
  ) => Effect.Effect<void>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentEvents") {}

const same = (a: Subagent.Tree, b: Subagent.Tree) =>
  a.state === b.state &&
  a.active === b.active &&
  a.needsInput.length === b.needsInput.length &&
  a.needsInput.every((ask, index) => ask.requestID === b.needsInput[index]?.requestID)

/** Publishes in order, and outside the listener that saw the change, which has a publisher waiting for it. */
const makeOutbox = Effect.gen(function* () {
  const fork = yield* FiberSet.makeRuntime()
  const lock = yield* Semaphore.make(1)
  const queue: Array<() => Effect.Effect<unknown>> = []
  const flush = lock.withPermit(
    Effect.suspend(() => Effect.forEach(queue.splice(0), SessionObserver.guard, { discard: true })),
  )
  return {
    flush,
    push(publish: () => Effect.Effect<unknown>): void {
      if (queue.push(publish) === 1) fork(Effect.andThen(Effect.yieldNow, flush))
    },
  }
})

/**
 * Publishes the events of the `subagent` RPC. They come from here, once for the whole server, because a plugin exists
 * once for each location and a session can move. Each goes to the location of the tree's root.
 */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const lineage = yield* SessionLineage.Service
    const activity = yield* SubagentActivity.Service
    const ledger = yield* SubagentLedger.Service
    const outbox = yield* makeOutbox
    const ran = new WeakSet<SubagentLive.Entry>()
    // The two differ where only the store knows: what looks idle here may be claimed.
    const seen = new WeakMap<SubagentLive.Entry, Subagent.State>()
    const published = new WeakMap<SubagentLive.Entry, Subagent.State>()
    const trees = new Map<Session.ID, Subagent.Tree>()

    const publish = Effect.fnUntraced(function* (name: keyof typeof Subagent.Rpc.events, about: string, data: object) {
      const node = yield* lineage.get(about)
      const root = node && (yield* lineage.get(node.rootSessionID))
      if (!root) return
      const options = { location: root.location, metadata: SessionLineage.metadata(node) }
      yield* bus.publish(Bus.ephemeral({ type: `rpc.${Subagent.Rpc.id}.${name}`, schema: {} }), data, options)
    })

    const publishState = Effect.fnUntraced(function* (entry: SubagentLive.Entry, view: SubagentLive.View, now: number) {
      const row = yield* ledger.get(entry.id)
      if (!row) return
      const context = { rootSessionID: SubagentLive.root(entry).id, now }
      const status = SubagentStatus.record(row, view, context)
      // The claim is that of a run which began after the view was taken, and has its own event.
      if (status.state === "claimed" && !view.ending && activity.get(entry.id)?.run) return
      const stored = ran.has(entry) ? entry.before : SubagentStatus.record(row, undefined, context).state
      const previous = published.get(entry) ?? stored
      published.set(entry, status.state)
      if (status.state !== previous) yield* publish("state", entry.id, { ...status, ...(previous && { previous }) })
    })

    const announceState = (entry: SubagentLive.Entry) => {
      const state = SubagentLive.state(entry) ?? "idle"
      // A wake-up is announced with its first event, and an entry that only links others has nothing to announce.
      const due = seen.has(entry) || ran.has(entry) || state === "waiting" || state === "needs_input"
      if (!due || state === seen.get(entry)) return
      seen.set(entry, state)
      const view = SubagentLive.view(entry)
      const now = Date.now()
      outbox.push(() => publishState(entry, view, now))
    }

    const announceTree = (root: SubagentLive.Entry) => {
      const tree = SubagentLive.tree(root.id, root.deleted ? undefined : activity.get(root.id))
      if (same(tree, trees.get(root.id) ?? SubagentLive.tree(root.id, undefined))) return
      if (tree.state === "idle") trees.delete(root.id)
      else trees.set(root.id, tree)
      outbox.push(() => publish("tree", root.id, tree))
    }

    const announce = (entry: SubagentLive.Entry): void => {
      if (!entry.parent) return announceTree(entry)
      if (!entry.deleted) announceState(entry)
      announce(entry.parent)
    }
    activity.watch(announce)
    // After the ledger's handlers, which find out the state before the run.
    activity.on("started", (entry) => Effect.sync(() => ran.add(entry)))
    activity.on("ended", (entry) => Effect.sync(() => ran.add(entry)))

    const link: Interface["link"] = (call, child) =>
      SessionObserver.guard(
        Effect.fnUntraced(function* () {
          const node = yield* lineage.get(child.childSessionID)
          const row = yield* ledger.get(child.childSessionID)
          if (!row || node?.parentID !== call.sessionID) return
          const launch = { at: Date.now(), toolCallID: call.id }
          yield* SessionObserver.guard(() => ledger.note(row.id, { background: child.background, launch }))
          yield* publish("linked", row.id, {
            ...child,
            parentSessionID: call.sessionID,
            rootSessionID: node.rootSessionID,
            assistantMessageID: call.messageID,
            toolCallID: call.id,
            agent: row.agent ?? "",
            description: child.description ?? row.title ?? "",
            ...(row.fork_session_id && { forkedFrom: row.fork_session_id }),
          } satisfies Subagent.Link)
        }),
      )

    yield* SessionObserver.on(bus, "session.deleted", () => outbox.flush)

    // The `subagent` tool reports its child as progress, just before it prompts it.
    yield* SessionObserver.on(bus, "session.tool.progress", (event) => {
      const { sessionID, assistantMessageID, id, metadata } = event.data
      const call = activity.get(sessionID)?.run?.calls.get(id)?.invocation
      if (call?.tool !== "subagent" || typeof metadata.sessionID !== "string") return Effect.void
      const input = Predicate.isObject(call.input) ? call.input : {}
      return link(
        { sessionID, messageID: assistantMessageID, id },
        {
          childSessionID: metadata.sessionID,
          description: typeof input.description === "string" ? input.description : undefined,
          background: input.background === true,
          reused: input.sessionID === metadata.sessionID,
        },
      )
    })

    return Service.of({ link })
  }),
)
