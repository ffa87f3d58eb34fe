export * as SubagentAccess from "./access.js"

import type { Session } from "@opencode/schema/session"
import { Effect, Predicate } from "effect"
import { Host } from "../host/host.js"
import { SubagentFamily } from "../store/family.js"
import { SubagentAdvice } from "../delivery/advice.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentOwner } from "../store/owner.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentContract } from "../subagent-contract.js"
import { SubagentText } from "../text.js"
import { refuse, type Actor } from "./actor.js"

const LISTED = 20

export type Action = SubagentContract.Action | "subagent_changes"

/** One ask can cover several agents. A rule that denies any of them refuses it. */
type Agents = string | readonly string[]

export const agentOf = (row: Pick<SubagentRows.Row, "agent">): string => row.agent ?? "*"

export const label = (row: SubagentRows.Row): string =>
  `${row.id} (${SubagentText.quote(row.title ?? row.agent ?? "untitled", 60)})`

export const about = SubagentContract.about

export const deleted = (sessionID: string) =>
  refuse("not_found", `Subagent ${sessionID} was deleted.`, {
    agent: SubagentAdvice.refused.deleted,
    person: "List the ones that are left.",
  })

/** For a session that vanished, or that opencode refuses to use, after the scope check. */
export const unreadable = (sessionID: string) => (error: { readonly _tag: string }) =>
  error._tag === "Session.NotFoundError"
    ? deleted(sessionID)
    : refuse("damaged", `Subagent ${sessionID} could not be used (${error._tag}).`, {
        agent: SubagentAdvice.refused.unreadable,
        person: "Read what is left of its transcript.",
      })

/** Which sessions an actor reaches, and what it may do to them. */
export const make = Effect.gen(function* () {
  const family = yield* SubagentFamily.Service
  const ledger = yield* SubagentLedger.Service
  const { permission } = yield* Host.Location
  const { ancestors } = family

  /** The subagent with this ID. For an agent, any ID outside its reach gets one error, which tells nothing about it. */
  const descendant = Effect.fnUntraced(function* ({ call }: Actor, sessionID: string, argument = "sessionID") {
    const row =
      !call || SubagentContract.reaches(call, yield* ancestors(sessionID)) ? yield* ledger.get(sessionID) : undefined
    if (row?.parentID) return { ...row, parentID: row.parentID }
    if (!call) {
      const fact = row ? `${row.id} is a root session.` : `No subagent has the ID ${SubagentText.quote(sessionID, 80)}.`
      return yield* refuse("not_found", `${fact} List the subagents, and use one of their IDs.`)
    }
    return yield* notYours(call.sessionID, argument)
  })

  const notYours = Effect.fnUntraced(function* (callerID: Session.ID, argument: string) {
    const children = yield* ledger.children(callerID)
    const more = children.length > LISTED ? [`and ${children.length - LISTED} older ones`] : []
    const next =
      children.length === 0
        ? "You have none; start one with subagent."
        : `Use one of your children: ${[...children.slice(-LISTED).map(label), ...more].join(", ")}.`
    const advice = more.length > 0 ? { agent: SubagentAdvice.refused.unlisted, person: "" } : undefined
    return yield* refuse("not_found", `"${argument}" does not name one of your subagents. ${next}`, advice)
  })

  const assert = ({ call }: Actor, action: Action, agent: Agents, metadata?: Record<string, unknown>) =>
    call
      ? permission.assert(SubagentContract.ask(call, action, [agent].flat(), metadata)).pipe(
          Effect.mapError(({ message, error }) => ({
            message,
            _tag: Predicate.hasProperty(error, "_tag") ? String(error._tag) : "",
          })),
        )
      : Effect.void

  const refusal = (action: Action, agent: Agents) => (error: { readonly _tag: string; readonly message: string }) =>
    refuse(
      "denied",
      error._tag === "Permission.CorrectedError"
        ? `The user rejected ${action}, and nothing changed. They said: ${error.message}`
        : `Permission denied: ${action} for agent ${[agent].flat().join(" or ")}. Nothing changed. Do not retry; tell the user if you need it.${error.message.startsWith("Permission denied") ? "" : ` ${error.message}`}`,
    )

  const permit = (actor: Actor, action: Action, agent: Agents, metadata?: Record<string, unknown>) =>
    Effect.mapError(assert(actor, action, agent, metadata), refusal(action, agent))

  return {
    ancestors,
    descendant,
    notYours,
    permit,

    readable: (actor: Actor, sessionID: string) =>
      Effect.tap(descendant(actor, sessionID), (row) => permit(actor, "subagent_read", agentOf(row), about(row))),

    /** Leaves out the sessions of agents that a rule hides, so that one rule does not fail a whole listing. */
    onlyReadable: Effect.fnUntraced(function* <Row extends Pick<SubagentRows.Row, "agent">>(
      actor: Actor,
      rows: readonly Row[],
    ) {
      const allowed = yield* Effect.filter([...new Set(rows.map(agentOf))], (agent) =>
        assert(actor, "subagent_read", agent).pipe(
          Effect.as(true),
          Effect.catch((error) =>
            error._tag === "Permission.BlockedError"
              ? Effect.succeed(false)
              : Effect.fail(refusal("subagent_read", agent)(error)),
          ),
        ),
      )
      return rows.filter((row) => allowed.includes(agentOf(row)))
    }),
  }
})

/**
 * Takes sessions whose last run is unfinished and does not run here. Fails if another live process runs one of them.
 * Otherwise the caller may take them over, and this returns the notes that the actor should get about that.
 */
export const takeOver = Effect.fnUntraced(function* (claimed: readonly SubagentRows.Row[]) {
  for (const row of claimed)
    if (yield* SubagentOwner.elsewhere(row.ledger.owner))
      return yield* refuse(
        "elsewhere",
        `Subagent ${row.id} is being run by another opencode process (pid ${row.ledger.owner?.pid}), so nothing changed.`,
        {
          agent: SubagentAdvice.refused.elsewhere,
          person: "Connect to that process to change it. From here you can read it or fork it.",
        },
      )
  const unowned = claimed.filter((row) => !row.ledger.owner || !SubagentRows.lastRun(row).recorded)
  return [
    ...(unowned.length < claimed.length ? ["The process that was running it had ended."] : []),
    ...(unowned.length > 0
      ? [
          "It was claimed with no owner on record, so this went ahead; another opencode process may still be running it.",
        ]
      : []),
  ]
})
