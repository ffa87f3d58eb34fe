export * as SubagentEvents from "./events.js"

import type { Tool } from "@opencode/schema/tool"
import { Context, Effect, Layer } from "effect"
import { Subagent } from "#api/subagent"
import { Bus } from "#host/bus"
import type { Session } from "#host/session"
import { SessionLineage } from "../session/lineage.js"
import { SessionObserver } from "../session/observer.js"
import { SubagentActivity } from "./activity.js"
import { SubagentLedger } from "./ledger.js"
import { SubagentLive } from "./live.js"
import { SubagentStatus } from "./status.js"

export interface Interface {
  /** Records and announces that a tool call starts, reuses or forks a child. Call it before the prompt. */
  readonly link: (
    call: Pick<Tool.Context, "sessionID" | "messageID"> & { readonly id: string },
    child: Pick<Subagent.Link, "childSessionID" | "background" | "reused"> & { readonly description?: string },
  ) => Effect.Effect<void>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentEvents") {}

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
    const outbox = yield* SessionObserver.outbox
    const states = new WeakMap<SubagentLive.Entry, Subagent.State>()
    const trees = new Map<Session.ID, string>()

    const publish = Effect.fnUntraced(function* (name: keyof typeof Subagent.Rpc.events, about: string, data: object) {
      const node = yield* lineage.get(about)
      const root = node && (yield* lineage.get(node.rootSessionID))
      if (!root) return
      const options = { location: root.location, metadata: SessionLineage.metadata(node) }
      yield* bus.publish({ type: `rpc.${Subagent.Rpc.id}.${name}` }, data, options)
    })

    const announceState = (entry: SubagentLive.Entry) => {
      const previous = states.get(entry)
      const state = SubagentLive.state(entry) ?? "idle"
      // A wake-up is announced with its first event, and an entry that only links others has nothing to announce.
      const fresh = entry.run !== undefined || entry.ending !== undefined || state === "waiting" || entry.asks.size > 0
      if (state === previous || (previous === undefined && !fresh)) return
      states.set(entry, state)
      const view = SubagentLive.view(entry)
      const context = { rootSessionID: SubagentLive.root(entry).id, now: Date.now() }
      const before = previous ?? entry.before
      outbox.push(
        Effect.fnUntraced(function* () {
          const row = yield* ledger.get(entry.id)
          if (!row) return
          const status = SubagentStatus.record(row, view, context)
          if (status.state === before) return
          yield* publish("state", entry.id, { ...status, ...(before && { previous: before }) })
        }),
      )
    }

    const announceTree = (root: SubagentLive.Entry) => {
      const tree = SubagentLive.tree(root.id, root.deleted ? undefined : activity.get(root.id))
      const summary = JSON.stringify(tree)
      if (summary === (trees.get(root.id) ?? JSON.stringify(SubagentLive.tree(root.id, undefined)))) return
      if (tree.state === "idle") trees.delete(root.id)
      else trees.set(root.id, summary)
      outbox.push(() => publish("tree", root.id, tree))
    }

    const announce = (entry: SubagentLive.Entry): void => {
      if (!entry.parent) return announceTree(entry)
      if (!entry.deleted) announceState(entry)
      announce(entry.parent)
    }
    activity.watch(announce)

    const link: Interface["link"] = (call, child) =>
      SessionObserver.guard(
        Effect.fnUntraced(function* () {
          const node = yield* lineage.get(child.childSessionID)
          const row = yield* ledger.get(child.childSessionID)
          if (!row || node?.parentID !== call.sessionID) return
          yield* ledger.note(row.id, { background: child.background, launch: { at: Date.now(), toolCallID: call.id } })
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
    yield* SessionObserver.listen(bus, (event) => {
      if (event.type === "session.deleted") return outbox.flush
      if (event.type !== "session.tool.progress") return Effect.void
      const { sessionID, assistantMessageID, id, metadata } = event.data
      const call = activity.get(sessionID)?.run?.calls.get(id)
      if (call?.name !== "subagent" || typeof metadata.sessionID !== "string") return Effect.void
      return link(
        { sessionID, messageID: assistantMessageID, id },
        {
          childSessionID: metadata.sessionID,
          description: typeof call.input?.description === "string" ? call.input.description : undefined,
          background: String(call.input?.background) === "true",
          reused: call.input?.sessionID === metadata.sessionID,
        },
      )
    })

    return Service.of({ link })
  }),
)
