export * as SubagentLaunch from "./launch.js"

import type { Model } from "@opencode/schema/model"
import type { SessionInbox } from "@opencode/schema/session-inbox"
import { Effect } from "effect"
import { Agent } from "#host/agent"
import { Config } from "#host/config"
import { Session } from "#host/session"
import { SubagentExecutions } from "../adapter/executions.js"
import { SubagentTasks } from "../adapter/tasks.js"
import { SubagentAnnouncer } from "../announce.js"
import { SubagentAdvice } from "../delivery/advice.js"
import type { SubagentNotice } from "../delivery/notice.js"
import { SubagentSettings } from "../policy/settings.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentAccess } from "./access.js"
import { refuse, type Actor } from "./actor.js"
import { SubagentLimitControl } from "./limits.js"

export interface Prompt {
  readonly text: string
  readonly delivery?: SessionInbox.Delivery
  /** The child goes on with this model from its next step. */
  readonly model?: Model.Ref
  readonly background: boolean
  /** Whether the child existed before this launch. */
  readonly reused: boolean
  readonly metadata?: Record<string, unknown>
}

/** The rules and the steps that a follow-up and a fork share with the `subagent` tool. */
export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const agents = yield* Agent.Service
  const config = yield* Config.Service
  const tasks = yield* SubagentTasks.Service
  const executions = yield* SubagentExecutions.Service
  const announcer = yield* SubagentAnnouncer.Service
  const ledger = yield* SubagentLedger.Service
  const access = yield* SubagentAccess.make
  const limits = yield* SubagentLimitControl.make

  /** The depth limit, if this session has reached it. As for `subagent`, the last `experimental` block decides. */
  const depthReached = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const blocks = SubagentSettings.others(yield* config.entries()).flatMap(
      (entry) => (entry.type === "document" && entry.info.experimental) || [],
    )
    const limit = blocks.at(-1)?.subagent_depth ?? 1
    return (yield* access.ancestors(sessionID)).length >= limit ? limit : undefined
  })

  return {
    depthReached,

    /** Fails if the `subagent` tool is about to continue a child that another process is running. */
    refuseForeignRun: Effect.fnUntraced(function* (caller: Session.ID, sessionID: string) {
      const row = yield* ledger.get(sessionID)
      if (row?.parent_id === caller && SubagentRows.lastRun(row).unfinished) yield* SubagentAccess.takeOver([row])
    }),

    /** Fails unless this child's agent could be started now. Returns that agent. */
    authorize: Effect.fnUntraced(function* (actor: Actor, row: SubagentRows.Row) {
      const limit = actor.call && (yield* depthReached(actor.call.sessionID))
      if (limit !== undefined)
        return yield* refuse(
          "denied",
          `Subagent depth limit reached (${limit}). Increase "experimental.subagent_depth" to allow nested subagents.`,
        )
      yield* limits.refuseLaunch(row.id)
      const agent = yield* agents.resolve(row.agent ?? undefined)
      if (!agent || agent.mode === "primary")
        return yield* refuse(
          "invalid",
          `The agent of ${row.id} (${agent?.id ?? row.agent}) ${agent ? "cannot run as a subagent" : "no longer exists"}.`,
          {
            agent: SubagentAdvice.refused.startOver,
            person: "Put that agent back in the config, or read its work and start another.",
          },
        )
      yield* access.permit(actor, "subagent", agent.id, SubagentAccess.about(row))
      return agent
    }),

    /**
     * Prompts the child and registers the run as a task of its parent, with no interrupt between the two. A follow-up
     * from the user or a plugin makes no task, so its result reaches the parent in the way that the last launch chose.
     */
    prompt: Effect.fnUntraced(function* ({ call }: Actor, about: SubagentNotice.About, input: Prompt) {
      const sessionID = about.childID
      if (call) {
        yield* call.progress({ sessionID, status: "running" })
        yield* announcer.link(call, { childSessionID: sessionID, background: input.background, reused: input.reused })
      }
      const switched = input.model ? sessions.switchModel({ sessionID, model: input.model }) : Effect.void
      const item = yield* switched.pipe(
        Effect.andThen(
          sessions.prompt({ sessionID, text: input.text, delivery: input.delivery, metadata: input.metadata }),
        ),
        Effect.mapError(SubagentAccess.unreadable(sessionID)),
      )
      if (!call && input.reused) return yield* Effect.as(executions.follow(sessionID), item)
      yield* tasks.start(about)
      if (input.background) yield* tasks.background(sessionID)
      return item
    }, Effect.uninterruptible),
  }
})
