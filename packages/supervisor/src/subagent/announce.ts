export * as SubagentAnnouncer from "./announce.js"

import type { Tool } from "@opencode/schema/tool"
import { Context, Effect, Layer, Predicate } from "effect"
import { Subagent } from "#api/subagent"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { SessionLineage } from "../session/lineage.js"
import { SessionObserver } from "../session/observer.js"
import { SubagentExecutions } from "./adapter/executions.js"
import { SubagentPublisher } from "./publisher.js"
import { SubagentStatus } from "./read/status.js"
import { RunAlerts } from "./run/alerts.js"
import { RunRegistry } from "./run/registry.js"
import type { RunState } from "./run/state.js"
import { RunTree } from "./run/tree.js"
import { SubagentLedger } from "./store/ledger.js"
import { SubagentRows } from "./store/rows.js"

export interface Interface {
  /** Records and announces that a tool call starts, reuses or forks a child. Call it before the prompt. */
  readonly link: (
    call: Pick<Tool.Context, "sessionID" | "messageID"> & { readonly id: string },
    child: Pick<Subagent.Link, "childSessionID" | "background" | "reused"> & { readonly description?: string },
  ) => Effect.Effect<void>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentAnnouncer") {}

/** What has been announced of a live session. The two differ where only the store knows: idle here may be claimed. */
interface Announced {
  seen: Subagent.State
  published?: Subagent.State
}

const same = (a: Subagent.Tree, b: Subagent.Tree) =>
  a.state === b.state &&
  a.active === b.active &&
  a.alerts === b.alerts &&
  a.needsInput.length === b.needsInput.length &&
  a.needsInput.every((ask, index) => ask.requestID === b.needsInput[index]?.requestID)

/**
 * Publishes the events of the `subagent` RPC. They come from here, once for the whole server, because a plugin exists
 * once for each location and a session can move. Each goes to the location of the tree's root.
 */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const observer = yield* SessionObserver.Service
    const lineage = yield* SessionLineage.Service
    const registry = yield* RunRegistry.Service
    const ledger = yield* SubagentLedger.Service
    const publisher = yield* SubagentPublisher.make
    const announced = new Map<string, Announced>()
    const alerted = new Map<string, readonly RunAlerts.Alert[]>()
    const trees = new Map<string, Subagent.Tree>()

    const publish = Effect.fnUntraced(function* (name: keyof typeof Subagent.Rpc.events, about: string, data: object) {
      const node = yield* lineage.get(about)
      const root = node && (yield* lineage.get(node.rootSessionID))
      if (!root) return
      const options = { location: root.location, metadata: SessionLineage.metadata(node) }
      yield* bus.publish(Bus.ephemeral({ type: `rpc.${Subagent.Rpc.id}.${name}`, schema: {} }), data, options)
    })

    /** The state that a session had before this process first saw it. Absent for one that had never run. */
    const storedState = (row: SubagentRows.Row, { run, last }: RunState.Info) => {
      const runID = run?.id ?? last?.run?.id
      if (runID === undefined) return last || SubagentRows.lastRun(row).unfinished ? "claimed" : "idle"
      if (SubagentRows.cutOffBefore(row, runID)) return "claimed"
      return SubagentRows.idleBefore(row, runID) > 0 || SubagentRows.runs(row).length > 1 ? "idle" : undefined
    }

    const record = (live: SubagentStatus.Live, row: SubagentRows.Row) =>
      Effect.map(
        lineage.get(row.id),
        (node) => node && SubagentStatus.record(row, live, { rootSessionID: node.rootSessionID, now: live.now.wall }),
      )

    const publishState = Effect.fnUntraced(function* (
      live: SubagentStatus.Live,
      known: Announced,
      { row, running }: SubagentPublisher.Stored,
    ) {
      const status = yield* record(live, row)
      if (!status) return
      // The claim is that of a run which began after this change, and has its own event.
      if (status.state === "claimed" && !live.info.last && running) return
      const previous = known.published ?? storedState(row, live.info)
      known.published = status.state
      if (status.state !== previous) yield* publish("state", row.id, { ...status, ...(previous && { previous }) })
    })

    const announceState = (info: RunState.Info) => {
      const seen = RunTree.state(registry, info) ?? "idle"
      const before = announced.get(info.id)
      // A wake-up is announced with its first event, and a session that only links others has nothing to announce.
      const resting = info.executing === 0 && (info.last || seen === "waiting")
      const due = before || info.run || resting || seen === "needs_input"
      if (!due || seen === before?.seen) return
      const known = Object.assign(before ?? {}, { seen })
      announced.set(info.id, known)
      const live = SubagentStatus.live(registry, info)
      publisher.child(info.id, (stored) => publishState(live, known, stored))
    }

    const publishAlerts = Effect.fnUntraced(function* (live: SubagentStatus.Live, row: SubagentRows.Row) {
      const status = yield* record(live, row)
      if (status) yield* publish("alert", row.id, status)
    })

    const announceAlerts = (info: RunState.Info) => {
      const alerts = RunAlerts.of(info)
      if (alerts.length === 0 ? !alerted.delete(info.id) : alerted.get(info.id) === alerts) return
      if (alerts.length > 0) alerted.set(info.id, alerts)
      const live = SubagentStatus.live(registry, info)
      publisher.child(info.id, ({ row }) => publishAlerts(live, row))
    }

    const announceTree = (rootID: string) => {
      const tree = RunTree.summary(registry, rootID)
      const before = trees.get(rootID)
      if (before ? same(tree, before) : tree.state === "idle") return
      if (tree.state === "idle") trees.delete(rootID)
      else trees.set(rootID, tree)
      publisher.tree(rootID, (cost) => publish("tree", rootID, cost === undefined ? tree : { ...tree, cost }))
    }

    const announceOwn = (info: RunState.Info) => {
      if (info.life !== "deleted") announceState(info)
      announceAlerts(info)
    }

    const announce = (info: RunState.Info | undefined): void => {
      if (!info?.parentID) return info && announceTree(info.id)
      announceOwn(info)
      announce(registry.get(info.parentID))
    }

    // Most changes are nothing to the sessions above, and a summary visits the whole tree.
    registry.watch(({ before, info, input }) => {
      if (input.type === "forgotten") return void announced.delete(info.id)
      const mayMoveQueue = registry.limited(info.id) || input.type === "requeued"
      if (mayMoveQueue || RunTree.concernsOthers(before, info)) return announce(info)
      if (info.parentID) announceOwn(info)
    })

    const link: Interface["link"] = (call, child) =>
      SessionObserver.guard(
        Effect.fnUntraced(function* () {
          const node = yield* lineage.get(child.childSessionID)
          if (node?.parentID !== call.sessionID) return
          if (!child.background)
            registry.feed(call.sessionID, { type: "call-noted", id: call.id, facts: { awaits: node.sessionID } })
          const launch = { at: registry.now().wall, toolCallID: call.id }
          yield* ledger.note(node.sessionID, { background: child.background, launch })
          const row = yield* ledger.get(node.sessionID)
          if (!row) return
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

    // The `subagent` tool reports its child as progress, just before it prompts it.
    const progressed = (event: Extract<Bus.Event, { type: "session.tool.progress" }>) => {
      const { sessionID, assistantMessageID, id, metadata } = event.data
      const call = registry.get(sessionID)?.run?.calls.find((each) => each.id === id)
      const made = call?.invocation ?? { tool: call?.name, input: call?.sent }
      if (made.tool !== "subagent" || typeof metadata.sessionID !== "string") return Effect.void
      const input = Predicate.isObject(made.input) ? made.input : {}
      return link(
        { sessionID, messageID: assistantMessageID, id },
        {
          childSessionID: metadata.sessionID,
          description: typeof input.description === "string" ? input.description : undefined,
          background: input.background === true,
          reused: input.sessionID === metadata.sessionID,
        },
      )
    }
    yield* observer.each({ "session.deleted": () => publisher.flush, "session.tool.progress": progressed })

    return Service.of({ link })
  }),
)

// Behind the feed, so that the machine has had an event before it is heard here.
export const node = makeGlobalNode({
  service: Service,
  layer,
  deps: [
    Bus.node,
    SessionObserver.node,
    RunRegistry.node,
    SessionLineage.node,
    SubagentExecutions.node,
    SubagentLedger.node,
  ],
})
