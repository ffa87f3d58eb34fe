export * as SubagentSendTool from "./send.js"

import { Effect, Schema } from "effect"
import type { Subagent } from "#api/subagent"
import type { Session } from "#host/session"
import { ToolFailure } from "#host/tool-failure"
import { SubagentActivity } from "../../subagent/activity.js"
import { SubagentLive } from "../../subagent/live.js"
import { SubagentNotice } from "../../subagent/notice.js"
import type { SubagentRows } from "../../subagent/rows.js"
import { SubagentSalvage } from "../../subagent/salvage.js"
import { SubagentStop } from "../../subagent/stop.js"
import { SuperviseAccess } from "./access.js"
import { define } from "./define.js"
import { SuperviseInput } from "./input.js"
import { SuperviseLaunch } from "./launch.js"
import { SuperviseOutput } from "./output.js"

export const name = "subagent_send"

const Delivery = Schema.Literals(["steer", "queue", "interrupt"])

const JOINED: Record<typeof Delivery.Type, string> = {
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
  const activity = yield* SubagentActivity.Service
  const access = yield* SuperviseAccess.make
  const launch = yield* SuperviseLaunch.make
  const salvage = yield* SubagentSalvage.make
  const stop = yield* SubagentStop.make

  // Of the child alone: its background work goes on.
  const inspect = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const work = yield* stop.survey(sessionID)
    const notes = yield* SuperviseAccess.takeOver(work.claimed.filter((row) => row.id === sessionID))
    return {
      notes,
      running: work.running.some((row) => row.id === sessionID),
      below: blockedOn(sessionID, work.running),
    }
  })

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
      const agent = yield* launch.authorize(context, row)
      const before = yield* inspect(row.id)
      const interrupts = delivery === "interrupt" && before.running
      const metadata = { ...SuperviseAccess.about(row), descendants: before.below.length, queued: 0, interrupt: true }
      if (interrupts) yield* access.permit(context, "subagent_cancel", agent.id, metadata)
      const { notes, running } = yield* inspect(row.id)
      if (interrupts) yield* stop.replace(row.id)

      const joins = running && !interrupts
      const entry = joins ? activity.get(row.id) : undefined
      const parked = entry && PARKED[SubagentLive.state(entry) ?? "idle"]
      const quoted = joins
        ? []
        : yield* salvage.forResume(row.id).pipe(Effect.mapError(SuperviseAccess.unreadable(row.id)))
      const recovery = { ...SubagentNotice.recovery(row, context.sessionID), agent: agent.name }
      const item = yield* launch.prompt(context, recovery, {
        text: SubagentSalvage.withQuote(quoted, input.prompt),
        delivery: delivery === "queue" ? "queue" : "steer",
        background: true,
        reused: true,
      })
      const lines = [
        `Sent to ${row.id} (inboxID: ${item.id}). ${running ? JOINED[interrupts || delivery !== "interrupt" ? delivery : "steer"] : "It continues in the background."}`,
        ...notes,
        ...(parked ? [parked] : []),
        "You will be notified when it finishes; do not poll.",
      ]
      return SuperviseOutput.result(lines.join("\n"), { sessionID: row.id, status: "running", inboxID: item.id })
    }, Effect.scoped),
  })
})
