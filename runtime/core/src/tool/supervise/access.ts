export * as SuperviseAccess from "./access.js"

import type { Tool } from "@opencode/schema/tool"
import { Effect } from "effect"
import { Permission } from "#host/permission"
import { ToolFailure } from "#host/tool-failure"
import { SessionLineage } from "../../session/lineage.js"
import { SubagentLedger } from "../../subagent/store/ledger.js"
import { SubagentOwner } from "../../subagent/store/owner.js"
import { SubagentRows } from "../../subagent/store/rows.js"
import { SubagentText } from "../../subagent/text.js"

const LISTED = 20

export type Action = "subagent" | "subagent_read" | "subagent_cancel" | "subagent_remove"

export const agentOf = (row: SubagentRows.Row): string => row.agent ?? "*"

export const label = (row: SubagentRows.Row): string =>
  `${row.id} (${SubagentText.quote(row.title ?? row.agent ?? "untitled", 60)})`

/** What every ask says of the subagent that it concerns. */
export const about = (row: SubagentRows.Row) => ({ sessionID: row.id, description: row.title ?? undefined })

export const deleted = (sessionID: string) =>
  new ToolFailure({
    message: `Subagent ${sessionID} was deleted. Call session_status without "sessionID" to list the ones that are left.`,
  })

/** For a session that vanished, or that opencode refuses to use, after the scope check. */
export const unreadable = (sessionID: string) => (error: { readonly _tag: string }) =>
  error._tag === "Session.NotFoundError"
    ? deleted(sessionID)
    : new ToolFailure({
        message: `Subagent ${sessionID} could not be used (${error._tag}). Read what is left of it with session_messages.`,
      })

export const make = Effect.gen(function* () {
  const lineage = yield* SessionLineage.Service
  const ledger = yield* SubagentLedger.Service
  const permission = yield* Permission.Service

  const ancestors = Effect.fnUntraced(function* (sessionID: string) {
    const chain = [yield* lineage.get(sessionID)]
    for (const node of chain) if (node?.parentID) chain.push(yield* lineage.get(node.parentID))
    return chain.slice(1).flatMap((node) => node?.sessionID ?? [])
  })

  /** The caller's descendant with this ID. Any other ID gets one error, which tells nothing about that session. */
  const descendant = Effect.fnUntraced(function* (context: Tool.Context, sessionID: string, argument = "sessionID") {
    const row = (yield* ancestors(sessionID)).includes(context.sessionID) ? yield* ledger.get(sessionID) : undefined
    if (row) return row
    const children = yield* ledger.children(context.sessionID)
    const more =
      children.length > LISTED ? [`and ${children.length - LISTED} older ones, which session_status lists`] : []
    const next =
      children.length === 0
        ? "You have none; start one with subagent."
        : `Use one of your children: ${[...children.slice(-LISTED).map(label), ...more].join(", ")}.`
    return yield* new ToolFailure({ message: `"${argument}" does not name one of your subagents. ${next}` })
  })

  const assert = (context: Tool.Context, action: Action, agent: string, metadata?: Record<string, unknown>) =>
    permission.assert({
      action,
      resources: [agent],
      save: [agent],
      metadata,
      sessionID: context.sessionID,
      agent: context.agent,
      source: { type: "tool", messageID: context.messageID, id: context.id },
    })

  const refusal = (action: Action, agent: string) => (error: { readonly _tag: string; readonly message: string }) =>
    new ToolFailure({
      message:
        error._tag === "Permission.CorrectedError"
          ? `The user rejected ${action}, and nothing changed. They said: ${error.message}`
          : `Permission denied: ${action} for agent ${agent}. Nothing changed. Do not retry; tell the user if you need it.${error.message.startsWith("Permission denied") ? "" : ` ${error.message}`}`,
    })

  const permit = (context: Tool.Context, action: Action, agent: string, metadata?: Record<string, unknown>) =>
    Effect.mapError(assert(context, action, agent, metadata), refusal(action, agent))

  return {
    ancestors,
    descendant,
    permit,

    readable: (context: Tool.Context, sessionID: string, argument?: string) =>
      Effect.tap(descendant(context, sessionID, argument), (row) =>
        permit(context, "subagent_read", agentOf(row), about(row)),
      ),

    /** Leaves out the sessions of agents that a rule hides, so that one rule does not fail a whole listing. */
    onlyReadable: Effect.fnUntraced(function* (context: Tool.Context, rows: readonly SubagentRows.Row[]) {
      const allowed = yield* Effect.filter([...new Set(rows.map(agentOf))], (agent) =>
        assert(context, "subagent_read", agent).pipe(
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

/** Refuses to touch what another live process runs. Otherwise returns what the caller should know about the claims. */
export const takeOver = Effect.fnUntraced(function* (claimed: readonly SubagentRows.Row[]) {
  for (const row of claimed)
    if (yield* SubagentOwner.elsewhere(row.ledger.owner))
      return yield* new ToolFailure({
        message: `Subagent ${row.id} is being run by another opencode process (pid ${row.ledger.owner?.pid}), so nothing changed. Read it with session_messages, copy it with subagent_fork, or stop it from that process.`,
      })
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
