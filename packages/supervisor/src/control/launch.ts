export * as SubagentLaunch from "./launch.js"

import type { Model } from "@opencode/schema/model"
import type { SessionInbox } from "@opencode/schema/session-inbox"
import { Effect, Option } from "effect"
import type { Tool } from "@opencode/schema/tool"
import type { Session } from "@opencode/schema/session"
import { Host } from "../host/host.js"
import { RunFeed } from "../run/feed.js"
import { RunRegistry } from "../run/registry.js"
import { Task } from "../task/task.js"
import { SubagentFamily } from "../store/family.js"
import { SubagentTasks } from "../task/tasks.js"
import { SubagentAnnouncer } from "../rpc/announce.js"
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
  readonly files?: Parameters<Host.Sessions["prompt"]>[0]["files"]
  readonly delivery?: SessionInbox.Delivery
  /** The child goes on with this model from its next step. */
  readonly model?: Model.Ref
  readonly background: boolean
  /** Whether the child existed before this launch. */
  readonly reused: boolean
  readonly metadata?: Record<string, unknown>
  readonly terms?: Terms
}

export type Terms = Pick<SubagentRows.Terms, "check" | "timeout">

/** A smaller `timeout` is surely meant as seconds. */
const SHORTEST_TIMEOUT = 1_000

/** Fails if a task cannot be given these terms. A model may write 0 for no time-out. */
export const refuseTerms = ({ timeout }: Terms) =>
  timeout && timeout < SHORTEST_TIMEOUT
    ? refuse("invalid", `"timeout" is in milliseconds, and must be ${SHORTEST_TIMEOUT} or more. Nothing was started.`)
    : Effect.void

/** The rules and the steps that a follow-up and a fork share with the `subagent` tool. */
export const make = Effect.gen(function* () {
  const host = yield* Host.Service
  const ctx = yield* Host.Location
  const family = yield* SubagentFamily.Service
  const registry = yield* RunRegistry.Service
  const tasks = yield* SubagentTasks.Service
  const follow = yield* RunFeed.follower
  const announcer = yield* SubagentAnnouncer.Service
  const ledger = yield* SubagentLedger.Service
  const access = yield* SubagentAccess.make
  const limits = yield* SubagentLimitControl.make

  /** The depth limit, if this session has reached it. As for `subagent`, the last `experimental` block decides. */
  const depthReached = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const blocks = SubagentSettings.others(yield* ctx.config.entries()).flatMap((entry) =>
      entry.type === "document" && entry.info.experimental ? [entry.info.experimental] : [],
    )
    const limit = blocks.at(-1)?.subagent_depth ?? 1
    if ((yield* family.ancestors(sessionID)).length < limit) return undefined
    // Where the config cannot be read, a child of its own shows that the limit is higher.
    const proven = host.lacks("config") && (yield* host.session.list({ parentID: sessionID, limit: 1 })).length > 0
    return proven ? undefined : limit
  })

  /** Without an ID, gives the default agent. */
  const agentOf = (id: string | undefined) =>
    Effect.map(Effect.orDie(ctx.agent.list()), ({ data }) =>
      id === undefined ? data[0] : data.find((each) => each.id === id),
    )

  /** A check stands until it has passed, and a time-out until its task has ended. */
  const setTerms = (childID: string, { check, timeout }: Terms = {}) => {
    const open = Task.open(registry.get(childID)) !== undefined
    ledger.note(childID, ({ terms }) => {
      const fresh = {
        check: check?.trim() || (terms?.passed && !open ? null : undefined),
        attempts: null,
        passed: null,
      }
      const any = terms || fresh.check || timeout
      return any ? { terms: { ...fresh, timeout: timeout || (open ? undefined : null) } } : {}
    })
  }

  /** Announces that a tool call starts, reuses or forks a child, and expects its prompt. Gives the wait for its task. */
  const link = Effect.fnUntraced(function* (
    call: Tool.Context,
    about: SubagentNotice.About,
    { background, reused, agentID }: Pick<Prompt, "background" | "reused"> & { readonly agentID?: string },
  ) {
    const rootSessionID = (yield* family.get(call.sessionID))?.rootID ?? call.sessionID
    yield* host.caughtUp
    // A child that `subagent` has just made is no fork, and has the agent of the call.
    const child = agentID && !reused ? undefined : yield* family.read(about.childID)
    const { forkedFrom } = child ? SubagentRows.of(child) : {}
    yield* announcer.linked({
      parentSessionID: call.sessionID,
      childSessionID: about.childID,
      rootSessionID,
      assistantMessageID: call.messageID,
      toolCallID: call.id,
      agent: child?.agent ?? agentID ?? "",
      description: about.description,
      background,
      reused,
      ...(forkedFrom && { forkedFrom }),
    })
    return yield* tasks.expect({ about, callID: call.id, background })
  })

  return {
    depthReached,
    agent: agentOf,
    link,
    setTerms,

    /** Fails if the `subagent` tool is about to continue a child that another process is running. */
    refuseForeignRun: Effect.fnUntraced(function* (caller: Session.ID, sessionID: string | undefined) {
      const row = sessionID === undefined ? undefined : yield* ledger.get(sessionID)
      if (row?.parentID === caller && SubagentRows.lastRun(row).unfinished) yield* SubagentAccess.takeOver([row])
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
      const agent = yield* agentOf(row.agent)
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
    prompt: Effect.fnUntraced(
      function* ({ call }: Actor, about: SubagentNotice.About, input: Prompt) {
        const sessionID = about.childID
        setTerms(sessionID, input.terms)
        if (call) yield* call.progress({ sessionID, status: "running" })
        const unlinked = input.reused ? Effect.undefined : tasks.expect({ about, background: true })
        const launched = yield* call ? link(call, about, input) : unlinked
        const { text, files, delivery, metadata, model } = input
        const item = yield* (model ? host.session.switchModel({ sessionID, model }) : Effect.void).pipe(
          Effect.andThen(host.session.prompt({ sessionID, text, files, delivery, metadata })),
          Effect.mapError(SubagentAccess.unreadable(sessionID)),
        )
        yield* host.caughtUp
        yield* follow(sessionID)
        // A child that is deleted at this moment gets no task.
        const task =
          launched && Option.getOrUndefined(yield* Effect.interruptible(Effect.timeoutOption(launched, "1 second")))
        return { item, task }
      },
      Effect.scoped,
      Effect.uninterruptible,
    ),
  }
})
