export * as SubagentOutbox from "./outbox.js"

import type { Session } from "@opencode/schema/session"
import type { SessionMessage } from "@opencode/schema/session-message"
import { Context, Deferred, Effect, Exit, FiberSet, Layer } from "effect"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { RunFeed } from "../run/feed.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentSpill } from "../store/spill.js"
import { SubagentGather } from "./gather.js"
import { SubagentNotice } from "./notice.js"
import { SubagentRoom } from "./room.js"

export interface Message {
  /** Under this ID it can be sent twice and arrive once. */
  readonly id: string
  readonly about: SubagentNotice.About
  readonly notice: SubagentNotice.Notice
  readonly wake: boolean
  /** Its siblings may be about to report the same, so it waits a little for them. */
  readonly trouble?: SubagentGather.Trouble
  /** For an alert, which is dropped if it has stopped being true by the time that it can go out. */
  readonly current?: () => boolean
  /** What the parent is to be told with it, if it has stopped being true by the time that the parent reads it. */
  readonly outdated?: () => string | false
}

const WAKES_WITHIN = "1 second"
const ADMITS_WITHIN = "2 seconds"

type Waiting = Message & { readonly sent: Deferred.Deferred<boolean> }

const fitted = ({ about, notice }: Pick<Message, "about" | "notice">) =>
  Effect.map(SubagentRoom.fit(notice.text, notice.room, SubagentSpill.save), (cut) =>
    SubagentNotice.message(about, { ...notice, text: cut }),
  )

/** What the parent's model reads of a message. */
export const text = (message: Pick<Message, "about" | "notice">): Effect.Effect<string> =>
  Effect.suspend(() => Effect.map(fitted(message), (each) => each.text))

const make = Effect.gen(function* () {
  const host = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const follow = yield* RunFeed.follower
  const fork = yield* FiberSet.makeRuntime()
  /** The messages for each parent that has some on their way. One fiber sends them all. */
  const queues = new Map<Session.ID, Waiting[]>()
  /** Completed when all that go in together are in the parent's inbox. */
  const admitting = new Map<string, Deferred.Deferred<void>>()

  /** The notices in each inbox that can become outdated. */
  const unread = new Map<string, Message[]>()
  registry.watch(({ info, input }) => void (input.type === "forgotten" && unread.delete(info.id)))

  // A parent that is gone gets nothing, and one that has a message of this ID has had the notice.
  const admit = Effect.fnUntraced(function* ({ id, about, notice }: Message, resume: boolean) {
    const message = { ...(yield* fitted({ about, notice })), id: id as SessionMessage.ID, resume }
    yield* Effect.catch(host.session.synthetic(message), () => Effect.void)
  })

  /**
   * Admitting a message again only wakes its session. A restart resumes a parent only once opencode has stored that it
   * takes a turn. Until then the result has to stay saved, so that the restart wakes the parent again.
   */
  const wake = Effect.fnUntraced(function* (message: Message) {
    const { parentID } = message.about
    if (!RunState.wakeable(registry.get(parentID))) return
    yield* Effect.andThen(admit(message, true), follow(parentID))
    const awake = (info = registry.get(parentID)) => !RunState.executes(info) || (info?.run && !info.run.exit)
    if (awake()) return
    yield* Effect.timeoutOption(
      registry.until(() => awake(), parentID),
      WAKES_WITHIN,
    )
  })

  /** Admits all that wait, in order, and then wakes the parent once. */
  const flush = Effect.fnUntraced(function* (parentID: Session.ID, waiting: Waiting[]) {
    yield* SessionObserver.guard(() => SubagentGather.wait(registry, parentID, waiting, registry.now().awake))
    const exits = new Map<Waiting, Exit.Exit<boolean>>()
    const admitted = Deferred.makeUnsafe<void>()
    admitting.set(parentID, admitted)
    for (const message of waiting) {
      const unless = () =>
        message.current?.() === false ? Effect.succeed(false) : Effect.as(admit(message, false), true)
      // A bug that one message meets is its sender's alone.
      exits.set(message, yield* Effect.exit(SubagentRetry.persist(Effect.suspend(unless))))
    }
    waiting.length = 0
    admitting.delete(parentID)
    yield* Deferred.succeed(admitted, undefined)
    const [waking] = [...exits].find(([{ wake }, exit]) => wake && Exit.isSuccess(exit) && exit.value) ?? []
    if (waking) yield* SessionObserver.guard(() => SubagentRetry.persist(wake(waking)))
    for (const [{ sent }, exit] of exits) yield* Deferred.done(sent, exit)
  })

  const drain = Effect.fnUntraced(function* (parentID: Session.ID, waiting: Waiting[]) {
    while (waiting.length > 0) yield* flush(parentID, waiting)
    queues.delete(parentID)
  })

  return {
    /** Waits until the parent's inbox has the message, however long the store is down. False if it was dropped. */
    send: Effect.fnUntraced(function* (message: Message) {
      const { parentID } = message.about
      const mine: Waiting = { ...message, sent: Deferred.makeUnsafe() }
      if (message.outdated) unread.set(parentID, [...(unread.get(parentID) ?? []), message])
      if (!queues.get(parentID)?.push(mine)) {
        const waiting = [mine]
        queues.set(parentID, waiting)
        fork(drain(parentID, waiting))
      }
      return yield* Deferred.await(mine.sent)
    }),

    /** A parent that did not wait for this would spend a request on every few of the notices that are going in. */
    admitted(parentID: string): Effect.Effect<void> {
      const all = admitting.get(parentID)
      return all ? Effect.asVoid(Effect.timeoutOption(Deferred.await(all), ADMITS_WITHIN)) : Effect.void
    },

    /** The corrections to those of these messages that the parent is about to read for the first time. */
    outdated(parentID: string, messages: readonly object[]): string[] {
      const all = unread.get(parentID)
      if (!all?.length) return []
      const ids = new Set(messages.map((message) => Object(message).id))
      unread.set(
        parentID,
        all.filter(({ id }) => !ids.has(id)),
      )
      return all.flatMap(({ id, outdated }) => (ids.has(id) && outdated?.()) || [])
    },
  }
})

/** The one place that puts a notice in a parent's inbox. */
export class Service extends Context.Service<Service>()("@opencode/Supervisor/Outbox", { make }) {}

export const layer = Layer.effect(Service, make)
