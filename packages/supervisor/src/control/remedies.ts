export * as SubagentRemedies from "./remedies.js"

import { Effect } from "effect"
import { causeOfEnding, REMEDIES } from "#api/advice"
import type { Subagent } from "#api/subagent"
import type { Permission } from "@opencode/schema/permission"
import { Host } from "../host/host.js"
import { SubagentStatus } from "../read/status.js"
import { SubagentAnnouncer } from "../rpc/announce.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentFamily } from "../store/family.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentAccess } from "./access.js"
import { refuse, type Actor } from "./actor.js"
import { SubagentSend } from "./send.js"

const GO_ON =
  "Go on with your task from where you left off. Tool calls that have a result are done: do not run them again."
const LOOPED = "You have been repeating a call that gives the same result each time. Go on with your task another way."

/** Why it is no use to have it go on now, if it is none. */
function objection(status: Subagent.Status, model: string | undefined): string | undefined {
  const { state, ending, errorType, alerts } = status
  if (state === "needs_input" || status.question) return "waits for an answer. Answer it instead."
  if (state === "running" || state === "waiting")
    return alerts || model ? undefined : "is at work, and nothing looks wrong. Send it a message instead."
  if (state !== "idle" || !ending) return undefined
  if (ending.reason === "completed" && !ending.cause) return "has finished. Send it a message to give it more to do."
  const full = causeOfEnding({ ending, errorType }) === "overflow" && !model
  return full ? `cannot go on. ${REMEDIES.overflow.person}` : undefined
}

/** What a person does about a subagent with no words of their own. No agent has these. */
export const make = Effect.gen(function* () {
  const { permission } = yield* Host.Location
  const registry = yield* RunRegistry.Service
  const family = yield* SubagentFamily.Service
  const announcer = yield* SubagentAnnouncer.Service
  const ledger = yield* SubagentLedger.Service
  const access = yield* SubagentAccess.make
  const status = yield* SubagentStatus.make
  const send = yield* SubagentSend.make

  const record = Effect.fnUntraced(function* (actor: Actor, sessionID: string) {
    const [found] = yield* status.of([yield* access.descendant(actor, sessionID)])
    return found ?? (yield* SubagentAccess.deleted(sessionID))
  })

  return {
    /** Has it go on now, from its draft. */
    retry: Effect.fnUntraced(function* (actor: Actor, { sessionID, model }: { sessionID: string; model?: string }) {
      const found = yield* record(actor, sessionID)
      const why = objection(found, model)
      if (why) return yield* refuse("invalid", `Subagent ${sessionID} ${why}`)
      const loops = found.ending?.cause === "looping" || found.alerts?.some(({ kind }) => kind === "looping")
      return yield* send(actor, { sessionID, model, prompt: loops ? LOOPED : GO_ON, delivery: "interrupt" })
    }),

    /** Takes their last runs off the list of what needs a person. */
    dismiss: Effect.fnUntraced(function* (actor: Actor, sessionIDs: readonly string[]) {
      const rows = yield* Effect.forEach(sessionIDs, (id) => access.descendant(actor, id))
      const unfinished = (yield* status.of(rows)).find(({ state }) => state !== "idle")
      if (unfinished)
        return yield* refuse("invalid", `Subagent ${unfinished.sessionID} has not ended. Retry it or stop it.`)
      for (const row of rows) {
        const { recorded } = SubagentRows.lastRun(row)
        if (recorded) yield* ledger.save(row.id, { runs: { [recorded.startedAt]: { unresolved: false } } })
      }
      const nodes = yield* Effect.forEach(rows, ({ id }) => family.get(id))
      new Set(nodes.flatMap((node) => node?.rootID ?? [])).forEach((rootID) => announcer.tree(rootID))
    }),

    /** Answers the ask that is named, or else its oldest open ask or its question to its parent. */
    answer: Effect.fnUntraced(function* (actor: Actor, input: Subagent.Answer) {
      const { id: sessionID } = yield* access.descendant(actor, input.sessionID)
      const { asks = [], run } = registry.get(sessionID) ?? {}
      const ask = asks.find(({ requestID }) => requestID === (input.requestID ?? requestID))
      if (!ask && input.requestID !== undefined)
        return yield* refuse("not_found", "That ask has been answered meanwhile.")
      const allow = input.decision === "allow"
      const message = input.message?.trim() || undefined
      if (ask?.kind === "permission") {
        if (allow && message) return yield* refuse("invalid", "Only a rejection carries a message. Allow it without.")
        const requestID = ask.requestID as Permission.ID
        yield* Effect.mapError(
          permission.reply({ sessionID, requestID, decision: allow ? "once" : "reject", message }),
          () => refuse("not_found", "That ask has been answered meanwhile, or belongs to another directory."),
        )
        return { kind: ask.kind, summary: ask.summary }
      }
      if (run?.question) {
        yield* send(actor, { sessionID, prompt: allow ? (message ?? "Yes.") : `No. ${message ?? ""}`.trim() })
        return { kind: "question" as const, summary: run.question.text }
      }
      const next = ask ? "has a form to fill in. Open it in the TUI or the web client." : "has no open ask."
      return yield* refuse("invalid", `Subagent ${sessionID} ${next}`)
    }),
  }
})
