export * as SubagentSendTool from "./send.js"

import type { Tool } from "@opencode/schema/tool"
import { Effect, Schema } from "effect"
import type { Subagent } from "#api/subagent"
import { Session } from "#host/session"
import { ToolFailure } from "#host/tool-failure"
import { SubagentActivity } from "../../subagent/activity.js"
import { SubagentHistory } from "../../subagent/read/history.js"
import { SubagentLive } from "../../subagent/live.js"
import { SubagentNotice } from "../../subagent/delivery/notice.js"
import type { SubagentRows } from "../../subagent/store/rows.js"
import { SubagentSalvage } from "../../subagent/read/salvage.js"
import { SubagentStop } from "../../subagent/stop.js"
import { SuperviseAccess } from "./access.js"
import { define } from "./define.js"
import { SuperviseInput } from "./input.js"
import { SuperviseLaunch } from "./launch.js"
import { SuperviseOutput } from "./output.js"

export const name = "subagent_send"

const Delivery = Schema.Literals(["steer", "queue", "interrupt"])

// When the child reads the message.
const ARRIVAL: Record<typeof Delivery.Type | "idle", string> = {
  idle: "It continues in the background.",
  steer: "It reads this after its current step.",
  queue: "It reads this when its current turn ends.",
  interrupt: "Its step was interrupted. It keeps what it had written, and continues with this prompt.",
}

// Why a message that joins a run may wait for long.
const PARKED: Partial<Record<Subagent.State, string>> = {
  stalled: 'It is stalled, so this waits until its model answers. Use delivery "interrupt" to get through now.',
  retrying: "Its provider is failing, so this waits for the next attempt.",
  needs_input: "It is waiting for the user, so this waits until they answer.",
}

/** The descendants that a session's step is blocked on, which end with that step. */
const blockedOn = (sessionID: string, running: readonly SubagentRows.Row[]): SubagentRows.Row[] =>
  running
    .filter((row) => row.parent_id === sessionID && !row.ledger.background)
    .flatMap((row) => [row, ...blockedOn(row.id, running)])

export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const activity = yield* SubagentActivity.Service
  const access = yield* SuperviseAccess.make
  const launch = yield* SuperviseLaunch.make
  const salvage = yield* SubagentSalvage.make
  const stop = yield* SubagentStop.make

  // Of the child alone: its background work goes on.
  const inspect = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const { running, claimed } = yield* stop.alone(sessionID)
    return { notes: yield* SuperviseAccess.takeOver(claimed), running: running.length > 0 }
  })

  // A prompt would only make its run fail, even one that was about to answer.
  const refuseDamaged = Effect.fnUntraced(function* (sessionID: Session.ID) {
    if (
      yield* SubagentHistory.context(sessions, sessionID).pipe(Effect.mapError(SuperviseAccess.unreadable(sessionID)))
    )
      return
    return yield* new ToolFailure({
      message: `opencode cannot continue subagent ${sessionID}: a stored message is damaged. Nothing was sent or stopped. Read it with session_messages, or continue its work in a copy with subagent_fork.`,
    })
  })

  /** Returns whether there is a run to interrupt. */
  const permitInterrupt = Effect.fnUntraced(function* (context: Tool.Context, row: SubagentRows.Row, agent: string) {
    const { running } = yield* stop.survey(row.id)
    if (!running.some(({ id }) => id === row.id)) return false
    const descendants = blockedOn(row.id, running).length
    const metadata = { ...SuperviseAccess.about(row), descendants, queued: 0, interrupt: true }
    yield* access.permit(context, "subagent_cancel", agent, metadata)
    yield* refuseDamaged(row.id)
    return true
  })

  // The prompt has to go out without the quote too, since the run before it may have been stopped already.
  const unfinished = (sessionID: Session.ID) =>
    Effect.catchCause(salvage.forResume(sessionID), (cause) =>
      Effect.as(Effect.logWarning("could not read a subagent's unfinished step", cause), []),
    )

  return define({
    name,
    permission: "subagent",
    description:
      "Send a follow-up to a subagent you started, running or not: new instructions, or a way out of a hang. It keeps its context. Returns at once; its result arrives as a notice.",
    input: Schema.Struct({
      sessionID: SuperviseInput.SessionID,
      prompt: Schema.String,
      delivery: Schema.optionalKey(
        Delivery.annotate({
          description:
            "steer (default): after its current step. queue: after its current turn. interrupt: stop a hung step first, keeping what it wrote",
        }),
      ),
    }),
    execute: Effect.fn("SubagentSendTool.execute")(function* (input, context) {
      const delivery = input.delivery ?? "steer"
      const row = yield* access.descendant(context, input.sessionID)
      if (row.parent_id !== context.sessionID)
        return yield* new ToolFailure({
          message: `"sessionID" must be a direct child, but ${row.id} belongs to ${row.parent_id}. Ask that subagent to pass it on, or copy it with subagent_fork.`,
        })
      yield* inspect(row.id)
      yield* refuseDamaged(row.id)
      const agent = yield* launch.authorize(context, row)
      const interrupts = delivery === "interrupt" && (yield* permitInterrupt(context, row, agent.id))
      // An ask can have been open for long.
      const { notes, running } = yield* inspect(row.id)

      const joins = running && !interrupts
      const entry = joins ? activity.get(row.id) : undefined
      const parked = entry && PARKED[SubagentLive.state(entry) ?? "idle"]
      const recovery = { ...SubagentNotice.recovery(row, context.sessionID), agent: agent.name }
      const enqueued = delivery === "queue" ? "queue" : "steer"
      // A replaced run has no result, so nothing may come between its end and the prompt.
      const item = yield* Effect.uninterruptible(
        Effect.gen(function* () {
          if (interrupts) yield* stop.replace(row.id)
          const text = SubagentSalvage.withQuote(joins ? [] : yield* unfinished(row.id), input.prompt)
          return yield* launch.prompt(context, recovery, { text, delivery: enqueued, background: true, reused: true })
        }),
      )
      const applied = interrupts ? "interrupt" : enqueued
      const lines = [
        `Sent to ${row.id} (inboxID: ${item.id}). ${ARRIVAL[running ? applied : "idle"]}`,
        ...notes,
        ...(parked ? [parked] : []),
        "You will be notified when it finishes; do not poll.",
      ]
      return SuperviseOutput.result(lines.join("\n"), { sessionID: row.id, status: "running", inboxID: item.id })
    }, Effect.scoped),
  })
})
