export * as SubagentForkTool from "./fork.js"

import type { Tool } from "@opencode/schema/tool"
import { Effect, Equal, Schema } from "effect"
import { Job } from "#host/job"
import { Session } from "#host/session"
import { SubagentJob } from "#host/subagent-job"
import { ToolFailure } from "#host/tool-failure"
import { SessionChildFork } from "../../session/child-fork.js"
import { SubagentActivity } from "../../subagent/activity.js"
import { SubagentLedger } from "../../subagent/store/ledger.js"
import { SubagentLive } from "../../subagent/live.js"
import { SubagentNotice } from "../../subagent/delivery/notice.js"
import { SubagentOwner } from "../../subagent/store/owner.js"
import { SubagentSalvage } from "../../subagent/read/salvage.js"
import { SubagentText } from "../../subagent/text.js"
import { SuperviseAccess } from "./access.js"
import { define } from "./define.js"
import { SuperviseHints } from "./hints.js"
import { SuperviseInput } from "./input.js"
import { SuperviseLaunch } from "./launch.js"
import { SuperviseOutput } from "./output.js"

export const name = "subagent_fork"

const uncopied = (sessionID: string, cause: string) =>
  new ToolFailure({
    message: `opencode cannot copy subagent ${sessionID}: ${cause}. Read what is left of it with session_messages, and give that to a new one with subagent.`,
  })

export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const jobs = yield* Job.Service
  const subagents = yield* SubagentJob.Service
  const activity = yield* SubagentActivity.Service
  const ledger = yield* SubagentLedger.Service
  const access = yield* SuperviseAccess.make
  const launch = yield* SuperviseLaunch.make
  const salvage = yield* SubagentSalvage.make

  const copy = Effect.fnUntraced(function* (sessionID: Session.ID, context: Tool.Context) {
    const plan = yield* salvage.forFork(sessionID)
    if (!plan) return yield* uncopied(sessionID, "a stored message is damaged")
    const caller = yield* sessions.get(context.sessionID)
    const child = yield* SessionChildFork.fork(sessions, { sessionID, before: plan.before, parentID: caller.id }).pipe(
      // It copies what is behind a compaction too, and dies of a message there that is not JSON.
      Effect.catchDefect((defect) => Effect.fail(uncopied(sessionID, SubagentText.quote(String(defect), 200)))),
    )
    // A new child gets the caller's rules as they are now. The copy has those of the day its source began.
    if (caller.permissions?.length && !Equal.equals(caller.permissions, child.permissions))
      yield* sessions.setPermissions({
        sessionID: child.id,
        permissions: [...(child.permissions ?? []), ...caller.permissions],
      })
    return { child, plan }
  })

  const original = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const owner = (yield* ledger.get(sessionID))?.ledger.owner
    if (yield* SubagentOwner.elsewhere(owner))
      return `The original, ${sessionID}, is still running in another opencode process.`
    if (!SubagentLive.active(activity.get(sessionID)))
      return `The original, ${sessionID}, is untouched and not running.`
    return `The original, ${sessionID}, is still running. Stop it with subagent_cancel if the fork replaces it.`
  })

  return define({
    name,
    permission: "subagent",
    description:
      "Rescue a hung, failed or cancelled subagent, or branch one: copies its whole history, unfinished text and half-written tool input included, into a new subagent and prompts that. The original is untouched. Returns like subagent.",
    input: Schema.Struct({
      sessionID: SuperviseInput.SessionID,
      prompt: Schema.String.annotate({ description: "What the copy is to do" }),
      background: Schema.optionalKey(Schema.Boolean.annotate({ description: "Return at once and be notified" })),
    }),
    execute: Effect.fn("SubagentForkTool.execute")(function* (input, context) {
      const source = yield* access.descendant(context, input.sessionID)
      const agent = yield* launch.authorize(context, source)
      const { child, plan } = yield* copy(source.id, context).pipe(
        Effect.mapError((error) => {
          if (error._tag === "Tool.Error") return error
          if (error._tag !== "Session.ForkEmptyError") return SuperviseAccess.unreadable(source.id)(error)
          return new ToolFailure({
            message: `Subagent ${source.id} has no history to copy yet. Start another with subagent.`,
          })
        }),
      )
      const recovery: SubagentNotice.Recovery = {
        kind: "subagent",
        parentSessionID: context.sessionID,
        childSessionID: child.id,
        agent: agent.name,
        description: child.title ?? "Fork",
      }
      const background = input.background === true
      const text = SubagentSalvage.withQuote(plan.blocks, input.prompt, plan.damaged)
      const ended = yield* launch.prompt(context, recovery, { text, background, reused: false }).pipe(
        Effect.andThen(background ? Effect.undefined : jobs.block({ id: child.id, sessionID: context.sessionID })),
        Effect.onInterrupt(() =>
          background ? Effect.void : Effect.andThen(sessions.interrupt(child.id), jobs.cancel(child.id)),
        ),
      )
      if (ended?.type === "backgrounded") yield* subagents.notify(recovery, ended.info.started_at)

      const lack = plan.damaged ? " The copy lacks a stored message that is damaged." : ""
      const about = `${yield* original(source.id)}${lack}`
      const metadata = { sessionID: child.id, forkedFrom: source.id }
      if (ended?.type !== "finished") {
        const running = activity.get(child.id)?.moved
          ? SuperviseHints.moved(child.id)
          : `The fork is working in the background (sessionID: ${child.id}). You will be notified when it finishes; do not poll.`
        return SuperviseOutput.result(`${running}\n${about}`, { ...metadata, status: "running" })
      }
      if (ended.info.status === "cancelled")
        return yield* new ToolFailure({ message: `Subagent cancelled (sessionID: ${child.id})\n${about}` })
      if (ended.info.status === "error")
        return yield* new ToolFailure({
          message: `Subagent failed (sessionID: ${child.id}): ${ended.info.error}\n${about}`,
        })
      const answer = SuperviseOutput.shorten(
        SubagentNotice.escape(ended.info.output ?? ""),
        "Read all of it with session_messages.",
      )
      const content = `<subagent sessionID="${child.id}" state="completed">\n${answer}\n</subagent>\n${about}`
      return SuperviseOutput.result(content, { ...metadata, status: "completed" })
    }),
  })
})
