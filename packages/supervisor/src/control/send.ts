export * as SubagentSend from "./send.js"

import { Effect, Schema } from "effect"
import type { Session } from "@opencode/schema/session"
import { Host } from "../host/host.js"
import { SubagentAdvice } from "../delivery/advice.js"
import { SubagentNotice } from "../delivery/notice.js"
import { SubagentSender } from "../delivery/sender.js"
import { SubagentHistory } from "../read/history.js"
import { SubagentSalvage } from "../read/salvage.js"
import { RunRegistry } from "../run/registry.js"
import { RunTree } from "../run/tree.js"
import type { SubagentRows } from "../store/rows.js"
import { Task } from "../task/task.js"
import { SubagentAccess } from "./access.js"
import { refuse, type Actor } from "./actor.js"
import { SubagentLaunch } from "./launch.js"
import { SubagentModels } from "./models.js"
import { SubagentOrder } from "./order.js"
import { SubagentStop } from "./stop.js"
import { SubagentWork } from "./work.js"

export const Delivery = Schema.Literals(["steer", "queue", "interrupt"])
export type Delivery = typeof Delivery.Type

export interface Input {
  readonly sessionID: string
  readonly prompt: string
  readonly delivery?: Delivery
  /** `providerID/modelID`, with or without `#variant`. */
  readonly model?: string
}

export const make = Effect.gen(function* () {
  const { session: sessions } = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const access = yield* SubagentAccess.make
  const launch = yield* SubagentLaunch.make
  const models = yield* SubagentModels.make
  const salvage = yield* SubagentSalvage.make
  const work = yield* SubagentWork.make
  const stop = yield* SubagentStop.make

  /** The descendants that a session's step is blocked on, which end with that step. */
  const blockedOn = (sessionID: string): string[] =>
    registry
      .children(sessionID)
      .filter((child) => Task.blocksParent(child) || Task.isMoved(child))
      .flatMap((child) => [child.id, ...blockedOn(child.id)])

  // Looks at the child's own run only, because an interrupt leaves its background work running.
  const inspect = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const { running, claimed } = yield* work.alone(sessionID)
    return { notes: yield* SubagentAccess.takeOver(claimed), running: running.length > 0 }
  })

  // With a damaged message in its context, a prompt would make the child's run fail, even a run that was about to
  // answer.
  const refuseDamaged = Effect.fnUntraced(function* (sessionID: Session.ID) {
    if (yield* SubagentHistory.context(sessions, sessionID).pipe(Effect.mapError(SubagentAccess.unreadable(sessionID))))
      return
    return yield* refuse(
      "damaged",
      `opencode cannot continue subagent ${sessionID}: a stored message is damaged. Nothing was sent or stopped.`,
      {
        agent: SubagentAdvice.refused.damaged,
        person: "Fork it to continue its work in a copy.",
      },
    )
  })

  /** Returns whether there is a run to interrupt. */
  const permitInterrupt = Effect.fnUntraced(function* (actor: Actor, row: SubagentRows.Row, agent: string) {
    if (!(yield* inspect(row.id)).running) return false
    const metadata = { ...SubagentAccess.about(row), descendants: blockedOn(row.id).length, queued: 0, interrupt: true }
    yield* access.permit(actor, "subagent_cancel", agent, metadata)
    yield* refuseDamaged(row.id)
    return true
  })

  return Effect.fn("SubagentControl.send")(function* (actor: Actor, input: Input) {
    const row = yield* access.descendant(actor, input.sessionID)
    if (actor.call && row.parentID !== actor.call.sessionID)
      return yield* refuse("invalid", `"sessionID" must be a direct child, but ${row.id} belongs to ${row.parentID}.`, {
        agent: SubagentAdvice.refused.notOwn,
        person: "Fork it instead.",
      })
    const model = input.model === undefined ? undefined : yield* models.resolve(input.model)
    yield* inspect(row.id)
    yield* refuseDamaged(row.id)
    const agent = yield* launch.authorize(actor, row)
    // One that waits for a usage limit has no step that an interrupt could cut, and another model has no such limit.
    const limited =
      registry.get(row.id)?.run?.resumesAt !== undefined && (model !== undefined || input.delivery === "interrupt")
    const interrupts = limited || (input.delivery === "interrupt" && (yield* permitInterrupt(actor, row, agent.id)))
    if (registry.get(row.id)?.stop?.ending.cause === "removed") return yield* SubagentAccess.deleted(row.id)
    if ((yield* SubagentOrder.afterStop(registry, row.id)) === "overtaken")
      return yield* refuse("invalid", `Nothing was sent, because ${row.id} was stopped again while the message waited.`)
    // The child is inspected again, since it may have changed meanwhile.
    const { notes, running } = yield* inspect(row.id)

    const joins = running && !interrupts
    const joined = joins ? RunTree.state(registry, registry.get(row.id)) : undefined
    const about = { ...SubagentNotice.about(row, row.parentID), agent: agent.name }
    const answers = joins && registry.get(row.id)?.run?.question !== undefined
    const delivery = input.delivery === "queue" && !answers ? "queue" : "steer"
    // The parent gets no result for a replaced run, so an interrupt between that run's end and the new prompt would
    // leave it with none at all.
    const { item } = yield* Effect.uninterruptible(
      Effect.gen(function* () {
        if (interrupts) yield* stop.replace(actor, row.id)
        const text = SubagentSalvage.withQuote(joins ? [] : yield* salvage.forResume(row.id), input.prompt)
        const metadata = SubagentSender.mark(actor.by, { prompt: input.prompt, interrupted: interrupts })
        return yield* launch.prompt(actor, about, { text, metadata, model, delivery, background: true, reused: true })
      }),
    )
    const applied: Delivery = interrupts ? "interrupt" : delivery
    return {
      item,
      notes,
      /** How the prompt reached a run. Absent if none was open. */
      delivery: running ? applied : undefined,
      /** The state of the run that it joined. */
      joined,
      /** It is the answer to the child's question. */
      answers,
      /** The end of the usage limit that it has to wait for. */
      resumesAt: joins ? registry.get(row.id)?.run?.resumesAt : undefined,
      /** Its place in the queue for a running slot. */
      queued: registry.place(row.id),
    }
  }, Effect.scoped)
})
