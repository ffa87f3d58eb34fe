export * as SuperviseLaunch from "./launch.js"

import type { SessionInbox } from "@opencode/schema/session-inbox"
import type { Tool } from "@opencode/schema/tool"
import { Effect } from "effect"
import { Agent } from "#host/agent"
import { Config } from "#host/config"
import { Session } from "#host/session"
import { SubagentJob } from "#host/subagent-job"
import { ToolFailure } from "#host/tool-failure"
import { SubagentEvents } from "../../subagent/events.js"
import { SubagentLedger } from "../../subagent/store/ledger.js"
import type { SubagentNotice } from "../../subagent/delivery/notice.js"
import { SubagentRows } from "../../subagent/store/rows.js"
import { SuperviseAccess } from "./access.js"

/** The rules and the steps that a follow-up and a fork share with the `subagent` tool. */
export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const agents = yield* Agent.Service
  const config = yield* Config.Service
  const subagents = yield* SubagentJob.Service
  const events = yield* SubagentEvents.Service
  const ledger = yield* SubagentLedger.Service
  const access = yield* SuperviseAccess.make

  /** The depth limit, if this session has reached it. As for `subagent`, the last `experimental` block decides. */
  const depthReached = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const blocks = (yield* config.entries()).flatMap(
      (entry) => (entry.type === "document" && entry.info.experimental) || [],
    )
    const limit = blocks.at(-1)?.subagent_depth ?? 1
    return (yield* access.ancestors(sessionID)).length >= limit ? limit : undefined
  })

  return {
    depthReached,

    /** For a follow-up through `subagent` itself, which would have two processes run one child. */
    refuseForeignRun: Effect.fnUntraced(function* (caller: Session.ID, sessionID: string) {
      const row = yield* ledger.get(sessionID)
      if (row?.parent_id === caller && SubagentRows.lastRun(row).unfinished) yield* SuperviseAccess.takeOver([row])
    }),

    /** Fails unless `subagent` could start this child's agent now. Returns that agent. */
    authorize: Effect.fnUntraced(function* (context: Tool.Context, row: SubagentRows.Row) {
      const limit = yield* depthReached(context.sessionID)
      if (limit !== undefined)
        return yield* new ToolFailure({
          message: `Subagent depth limit reached (${limit}). Increase "experimental.subagent_depth" to allow nested subagents.`,
        })
      const agent = yield* agents.resolve(row.agent ?? undefined)
      if (!agent || agent.mode === "primary")
        return yield* new ToolFailure({
          message: `The agent of ${row.id} (${agent?.id ?? row.agent}) ${agent ? "cannot run as a subagent" : "no longer exists"}. Read its work with session_messages, and start another with subagent.`,
        })
      yield* access.permit(context, "subagent", agent.id, SuperviseAccess.about(row))
      return agent
    }),

    /** Prompts the child and gives its run a job. Nothing can come between the two. */
    prompt: Effect.fnUntraced(function* (
      context: Tool.Context,
      recovery: SubagentNotice.Recovery,
      input: { text: string; delivery?: SessionInbox.Delivery; background: boolean; reused: boolean },
    ) {
      const sessionID = recovery.childSessionID
      yield* context.progress({ sessionID, status: "running" })
      yield* events.link(context, { childSessionID: sessionID, background: input.background, reused: input.reused })
      const item = yield* sessions
        .prompt({ sessionID, text: input.text, delivery: input.delivery })
        .pipe(Effect.mapError(SuperviseAccess.unreadable(sessionID)))
      yield* subagents.start(recovery)
      if (input.background) yield* subagents.background(recovery)
      return item
    }, Effect.uninterruptible),
  }
})
