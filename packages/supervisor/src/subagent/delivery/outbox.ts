export * as SubagentOutbox from "./outbox.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Array, Context, Deferred, Effect, Exit, FiberSet, Layer } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Global } from "#host/global"
import { Session } from "#host/session"
import { SessionExecution } from "#host/session-execution"
import { SessionObserver } from "../../session/observer.js"
import { SubagentExecutions } from "../adapter/executions.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentSpill } from "../store/spill.js"
import { SubagentGather } from "./gather.js"
import { SubagentNotice } from "./notice.js"
import { SubagentRoom } from "./room.js"

export interface Letter {
  /** The ID of its message, under which it can be sent twice and arrive once. */
  readonly id: string
  readonly about: SubagentNotice.About
  readonly notice: SubagentNotice.Notice
  readonly wake: boolean
  /** Its siblings may be about to report the same, so it waits a little for them. */
  readonly trouble?: SubagentGather.Trouble
  /** For an alert, which is dropped if it has stopped being true by the time that it can go out. */
  readonly current?: () => boolean
}

/** A result, which is in the store until the parent has it. */
export interface Owed extends Letter {
  /** The ID of the result, under which it is kept. */
  readonly key: number
  /** The tool call that is to return it. */
  readonly toolCallID?: string
}

type Fields = Parameters<SubagentLedger.Interface["note"]>[1]

export interface Interface {
  /** Waits until the parent's inbox has the letter. False if it was dropped. */
  readonly send: (letter: Letter) => Effect.Effect<boolean>
  /** Saves a result, with any other fields for its child's ledger. */
  readonly keep: (owed: Owed, fields?: Fields) => Effect.Effect<void>
  readonly forget: (childID: string, key: number, fields?: Fields) => Effect.Effect<void>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentOutbox") {}

export interface Ports {
  readonly note: SubagentLedger.Interface["note"]
  /** Adds the letter to the parent's inbox, unless that has had it. */
  readonly admit: (letter: Letter) => Effect.Effect<void>
  readonly wake: (parentID: Session.ID) => Effect.Effect<void>
  /** Waits for more letters to the same parent. `waiting` grows meanwhile. */
  readonly gather: (parentID: Session.ID, waiting: readonly Letter[]) => Effect.Effect<void>
}

/** Sends the letters of each parent in order, wakes it once for all that are ready together, and never gives up. */
export const make = Effect.fnUntraced(function* (ports: Ports) {
  const fork = yield* FiberSet.makeRuntime()
  const queues = new Map<string, Array<Letter & { readonly sent: Deferred.Deferred<boolean> }>>()

  const admit = (letter: Letter) =>
    SubagentRetry.persist(
      Effect.suspend(() =>
        letter.current?.() === false ? Effect.succeed(false) : Effect.as(ports.admit(letter), true),
      ),
    )

  const drain = Effect.fnUntraced(function* (parentID: Session.ID) {
    const queue = queues.get(parentID) ?? []
    while (queue.length > 0) {
      yield* ports.gather(parentID, queue)
      // A bug that one letter meets is its sender's alone.
      const admitted: Array<Exit.Exit<boolean>> = []
      for (const letter of queue) admitted.push(yield* Effect.exit(admit(letter)))
      const batch = Array.zip(queue.splice(0, admitted.length), admitted)
      if (batch.some(([letter, exit]) => letter.wake && Exit.isSuccess(exit) && exit.value))
        yield* SessionObserver.guard(() => SubagentRetry.persist(ports.wake(parentID)))
      for (const [letter, exit] of batch) yield* Deferred.done(letter.sent, exit)
    }
    queues.delete(parentID)
  })

  return Service.of({
    send: (letter) =>
      Effect.suspend(() => {
        const { parentID } = letter.about
        const queued = { ...letter, sent: Deferred.makeUnsafe<boolean>() }
        if (!queues.get(parentID)?.push(queued)) {
          queues.set(parentID, [queued])
          fork(drain(parentID))
        }
        return Deferred.await(queued.sent)
      }),
    keep: ({ about, key, notice, id, toolCallID }, fields) =>
      ports.note(about.childID, {
        ...fields,
        undelivered: { [key]: toolCallID ? { notice, toolCallID } : { notice, id, toolCallID: null } },
      }),
    forget: (childID, key, fields) => ports.note(childID, { ...fields, undelivered: { [key]: null } }),
  })
})

/** The one place that puts a notice in a parent's inbox. */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const sessions = yield* Session.Service
    const execution = yield* SessionExecution.Service
    const registry = yield* RunRegistry.Service
    const executions = yield* SubagentExecutions.Service
    const ledger = yield* SubagentLedger.Service
    const global = yield* Global.Service

    return yield* make({
      note: ledger.note,
      gather: (parentID, waiting) => SubagentGather.wait(registry, parentID, waiting, registry.now().awake),
      // A parent that is gone gets nothing, and one that has a message of this ID has had the letter.
      admit: Effect.fnUntraced(function* ({ id, about, notice }) {
        const text = yield* SubagentRoom.fit(notice.text, notice.room, (all) => SubagentSpill.save(global.data, all))
        const message = SubagentNotice.message(about, { ...notice, text })
        yield* Effect.catch(
          sessions.synthetic({ ...message, id: id as SessionMessage.ID, resume: false }),
          () => Effect.void,
        )
      }),
      wake: Effect.fnUntraced(function* (parentID) {
        const parent = yield* Effect.orElseSucceed(sessions.get(parentID), () => undefined)
        // A run would commit a revert that the user has only staged.
        if (!parent || parent.revert || !RunState.wakeable(registry.get(parentID))) return
        yield* execution.wake(parentID)
        yield* executions.follow(parentID)
      }),
    })
  }),
)

export const node = makeGlobalNode({
  service: Service,
  layer,
  deps: [
    Global.node,
    Session.node,
    SessionExecution.node,
    RunRegistry.node,
    SubagentExecutions.node,
    SubagentLedger.node,
  ],
})
