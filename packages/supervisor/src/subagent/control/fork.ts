export * as SubagentFork from "./fork.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect, Equal, Exit } from "effect"
import { Session } from "#host/session"
import { SessionChildFork } from "../../session/child-fork.js"
import { SubagentTasks } from "../adapter/tasks.js"
import { SubagentAdvice } from "../delivery/advice.js"
import { SubagentSender } from "../delivery/sender.js"
import { SubagentHistory } from "../read/history.js"
import { SubagentSalvage } from "../read/salvage.js"
import { RunRegistry } from "../run/registry.js"
import { RunTree } from "../run/tree.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentOwner } from "../store/owner.js"
import { PendingForks } from "../store/pending-forks.js"
import { SubagentText } from "../text.js"
import { SubagentAccess } from "./access.js"
import { refuse, type Actor } from "./actor.js"
import { SubagentLaunch } from "./launch.js"
import { SubagentModels } from "./models.js"

export interface Input {
  readonly sessionID: string
  readonly prompt: string
  /** `providerID/modelID`, with or without `#variant`. */
  readonly model?: string
  /** The ID of a message. The copy has only what came before it. */
  readonly before?: string
  /** Only an agent can wait for the copy. */
  readonly background?: boolean
}

const uncopied = (sessionID: string, cause: string) =>
  refuse("damaged", `opencode cannot copy subagent ${sessionID}: ${cause}.`, {
    agent: SubagentAdvice.refused.startOver,
    person: "Read what is left of its transcript.",
  })

export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const tasks = yield* SubagentTasks.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const access = yield* SubagentAccess.make
  const launch = yield* SubagentLaunch.make
  const models = yield* SubagentModels.make
  const salvage = yield* SubagentSalvage.make
  const pending = yield* PendingForks.make

  const boundary = Effect.fnUntraced(function* (sessionID: Session.ID, id: string) {
    const messageID = id as SessionMessage.ID
    // Reading a damaged message throws. It counts as found, since a caller may well want the copy to stop before it.
    const found = yield* Effect.catchDefect(sessions.message({ sessionID, messageID }), () => Effect.succeed(true))
    if (!found)
      return yield* refuse(
        "invalid",
        `"before" must be the ID of a message of ${sessionID}, and ${SubagentText.quote(id, 80)} is not. The labels of its transcript have them.`,
      )
    const earlier = yield* SubagentHistory.page(sessions, { sessionID, before: messageID, limit: 1 }).pipe(
      Effect.mapError(SubagentAccess.unreadable(sessionID)),
    )
    if (earlier.messages.length > 0) return messageID
    return yield* refuse("invalid", `Nothing comes before ${id}, so the copy would be empty. Name a later message.`)
  })

  const copy = Effect.fnUntraced(
    function* (sessionID: Session.ID, parentID: Session.ID, before: SessionMessage.ID | undefined) {
      const plan = yield* salvage.forFork(sessionID, before)
      if (!plan) return yield* uncopied(sessionID, "a stored message is damaged")
      const parent = yield* sessions.get(parentID)
      const child = yield* SessionChildFork.fork(sessions, { sessionID, before: plan.before, parentID }).pipe(
        // opencode also copies the messages before a compaction, and throws a defect if one of those is not JSON.
        Effect.catchDefect((defect) => Effect.fail(uncopied(sessionID, SubagentText.quote(String(defect), 200)))),
      )
      // The copy has the rules from when its source began. Like any new child, it must get its parent's current ones
      // too.
      if (parent.permissions?.length && !Equal.equals(parent.permissions, child.permissions))
        yield* sessions.setPermissions({
          sessionID: child.id,
          permissions: [...(child.permissions ?? []), ...parent.permissions],
        })
      return { child, plan }
    },
    (copied, sessionID) =>
      Effect.mapError(copied, (error) => {
        if (error._tag === "SubagentControl.RefusedError") return error
        if (error._tag !== "Session.ForkEmptyError") return SubagentAccess.unreadable(sessionID)(error)
        return refuse("invalid", `Subagent ${sessionID} has no history to copy yet.`, {
          agent: SubagentAdvice.using("subagent", "Start another with subagent."),
          person: "Send it a message instead.",
        })
      }),
  )

  const whereabouts = Effect.fnUntraced(function* (sessionID: Session.ID) {
    if (yield* SubagentOwner.elsewhere((yield* ledger.get(sessionID))?.ledger.owner)) return "elsewhere" as const
    return RunTree.state(registry, registry.get(sessionID)) ? ("running" as const) : ("stopped" as const)
  })

  /** An agent's fork is its own child. Anybody else's is a child of the source's parent. */
  return Effect.fn("SubagentControl.fork")(function* (actor: Actor, input: Input) {
    const source = yield* access.descendant(actor, input.sessionID)
    const model = input.model === undefined ? undefined : yield* models.resolve(input.model)
    const before = input.before === undefined ? undefined : yield* boundary(source.id, input.before)
    const agent = yield* launch.authorize(actor, source)
    const parentID = actor.call?.sessionID ?? source.parent_id
    const about = ({ id, title }: Session.Info) => ({
      parentID,
      childID: id,
      agent: agent.name,
      description: title ?? "Fork",
    })
    const background = input.background === true || !actor.call
    const metadata = SubagentSender.mark(actor.by, { prompt: input.prompt, forkedFrom: source.id })
    const started = pending.atomically({ sourceID: source.id, parentID }, copy(source.id, parentID, before), (made) => {
      const text = SubagentSalvage.withQuote(made.plan.blocks, input.prompt, made.plan.damaged)
      return launch.prompt(actor, about(made.child), { text, metadata, model, background, reused: false })
    })
    const { child, plan, result } = yield* Effect.acquireUseRelease(
      started,
      (made) =>
        Effect.map(background ? Effect.undefined : tasks.block(about(made.child)), (result) => ({ ...made, result })),
      ({ child }, exit) => (Exit.hasInterrupts(exit) && !background ? sessions.interrupt(child.id) : Effect.void),
    )
    return {
      sessionID: child.id,
      /** Absent while it works in the background. */
      result,
      moved: registry.get(child.id)?.moved === true,
      movedFor: registry.get(child.id)?.movedFor,
      /** The copy lacks a stored message that is damaged. */
      damaged: plan.damaged,
      source: { sessionID: source.id, state: yield* whereabouts(source.id) },
    }
  })
})
