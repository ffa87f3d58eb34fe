export * as SubagentAnnouncer from "./announce.js"

import type { Session } from "@opencode/schema/session"
import { Context, Effect, Layer, Queue, Semaphore } from "effect"
import { Subagent } from "#api/subagent"
import { Changes } from "../changes/changes.js"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentStatus } from "../read/status.js"
import { RunAlerts } from "../run/alerts.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { RunTree } from "../run/tree.js"
import { SubagentFamily } from "../store/family.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentRows } from "../store/rows.js"

/** What has been announced of a live session. The two differ where only the store knows: idle here may be claimed. */
interface Announced {
  seen: Subagent.State
  published?: Subagent.State
}

/** The events that wait together share one reading of the inboxes. */
type Publish = (inboxes: Effect.Effect<ReadonlyMap<string, number>>) => Effect.Effect<unknown>

const alike = (a: Subagent.Tree, b: Subagent.Tree) =>
  a.state === b.state &&
  a.active === b.active &&
  a.alerts === b.alerts &&
  a.held === b.held &&
  a.needsInput.length === b.needsInput.length &&
  a.needsInput.every((ask, index) => ask.requestID === b.needsInput[index]?.requestID)

/** The state that a session had before this process first saw it. Absent for one that had never run. */
function storedState(row: SubagentRows.Row, { run, last }: RunState.Info) {
  const runID = run?.id ?? last?.run?.id
  if (runID === undefined) return last || SubagentRows.lastRun(row).unfinished ? "claimed" : "idle"
  if (SubagentRows.cutOffBefore(row, runID)) return "claimed"
  return (row.idle > 0 && row.idle <= runID) || SubagentRows.runs(row).length > 1 ? "idle" : undefined
}

const make = Effect.gen(function* () {
  const host = yield* Host.Service
  const observer = yield* SessionObserver.Service
  const family = yield* SubagentFamily.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const changes = yield* Changes.Service
  const announced = new Map<string, Announced>()
  const alerted = new Map<string, readonly RunAlerts.Alert[]>()
  const trees = new Map<string, Subagent.Tree>()
  const recounting = new Set<string>()

  // Events go out in order, and outside the listener that saw the change, which has a publisher waiting for it.
  const queue = yield* Queue.unbounded<Publish>()
  const lock = yield* Semaphore.make(1)
  const flush = Effect.gen(function* () {
    const inboxes = yield* Effect.cached(SubagentRetry.persist(host.session.inboxSizes))
    for (const publish of yield* Queue.clear(queue)) yield* SessionObserver.guard(() => publish(inboxes))
  }).pipe(lock.withPermit)
  yield* Queue.peek(queue).pipe(Effect.andThen(flush), Effect.forever, Effect.forkScoped)

  const emit = Effect.fnUntraced(function* (name: keyof typeof Subagent.Rpc.events, rootID: string, data: object) {
    const root = yield* family.get(rootID)
    if (root) yield* host.emit(Subagent.Rpc.id, name, data, root.location)
  })

  /** Queues an event with a child's record as it is now. It is dropped if the child is gone by then. */
  const withRecord = (
    info: RunState.Info,
    use: (status: Subagent.Status, row: SubagentRows.Row) => Effect.Effect<void>,
  ) => {
    const live = SubagentStatus.live(registry, info)
    const rootSessionID = RunTree.rootOf(registry, info.id) as Session.ID
    const read = Effect.all([family.members(rootSessionID), ledger.read(info.id)])
    Queue.offerUnsafe(
      queue,
      Effect.fnUntraced(function* (inboxes) {
        yield* changes.counted([info.id])
        const [members, stored] = yield* SubagentRetry.persist(read)
        const session = members.get(info.id)
        if (!session) return
        const row = SubagentRows.of(session, stored)
        const { below, forks } = SubagentFamily.relatives(members, info.id)
        const pending = (yield* inboxes).get(info.id)
        yield* use(SubagentStatus.record(row, live, { rootSessionID, now: live.now.wall, below, forks, pending }), row)
      }),
    )
  }

  const announceState = (info: RunState.Info) => {
    const seen = RunTree.state(registry, info) ?? "idle"
    const before = announced.get(info.id)
    // A wake-up is announced with its first event, and a session that only links others has nothing to announce.
    const resting = !RunState.executes(info) && (info.last || seen === "waiting")
    const due = before || info.run || resting || seen === "needs_input"
    if (!due || seen === before?.seen) return
    const known: Announced = Object.assign(before ?? {}, { seen })
    announced.set(info.id, known)
    withRecord(info, (status, row) => {
      // The claim is that of a run which began after this change, and has its own event.
      if (status.state === "claimed" && !info.last && registry.get(info.id)?.run) return Effect.void
      const previous = known.published ?? storedState(row, info)
      known.published = status.state
      if (status.state === previous) return Effect.void
      return emit("state", status.rootSessionID, { ...status, ...(previous && { previous }) })
    })
  }

  const announceAlerts = (info: RunState.Info) => {
    const alerts = RunAlerts.of(info)
    if (alerts.length === 0 ? !alerted.delete(info.id) : alerted.get(info.id) === alerts) return
    if (alerts.length > 0) alerted.set(info.id, alerts)
    withRecord(info, (status) => emit("alert", status.rootSessionID, status))
  }

  const announceTree = (rootID: Session.ID, anyway = false) => {
    const tree = RunTree.summary(registry, rootID)
    const before = anyway ? undefined : trees.get(rootID)
    if (!anyway && (before ? alike(tree, before) : tree.state === "idle")) return
    if (tree.state === "idle") trees.delete(rootID)
    else trees.set(rootID, tree)
    // A status light needs the tree most when the store fails, so it goes without its cost then.
    const costed = family.members(rootID).pipe(
      Effect.map((members) => ({ ...tree, cost: SubagentFamily.cost(members.values()) })),
      Effect.catchDefect(() => Effect.succeed(tree)),
    )
    Queue.offerUnsafe(queue, () => Effect.flatMap(costed, (data) => emit("tree", rootID, data)))
  }

  /** A summary visits the whole tree. Where only its count can be new, the changes that come together share one. */
  const recount = (rootID: Session.ID) => {
    if (recounting.has(rootID)) return
    recounting.add(rootID)
    Queue.offerUnsafe(queue, () => Effect.sync(() => recounting.delete(rootID) && announceTree(rootID)))
  }

  const announceOwn = (info: RunState.Info) => {
    if (info.life !== "deleted") announceState(info)
    announceAlerts(info)
  }

  registry.watch(({ before, info, input }) => {
    if (input.type === "forgotten") return void announced.delete(info.id)
    if (info.parentID) announceOwn(info)
    const more = RunTree.changesMore(before, info)
    if (!more && !RunTree.changesWork(before, info) && !registry.limited(info.id) && input.type !== "requeued") return
    let top = info
    for (let above = registry.get(top.parentID); above; above = registry.get(top.parentID)) {
      top = above
      if (top.parentID) announceOwn(top)
    }
    const goesOn = top !== info && (RunState.working(top) || (RunState.working(before) && RunState.working(info)))
    if (goesOn && !more) recount(top.id)
    else announceTree(top.id)
  })
  yield* observer.each({ "session.deleted": () => flush })

  return {
    /** Has clients read a tree again, after a change that its summary does not show. */
    tree: (rootID: Session.ID): void => announceTree(rootID, true),
    linked: (link: Subagent.Link) => SessionObserver.guard(() => emit("linked", link.rootSessionID, link)),
  }
})

/** Publishes the events of the `subagent` RPC, once for the whole server. Each goes to the location of the tree's root. */
export class Service extends Context.Service<Service>()("@opencode/Supervisor/Announcer", { make }) {}

export const layer = Layer.effect(Service, make)
