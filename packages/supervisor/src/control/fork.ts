export * as SubagentFork from "./fork.js"

import type { Prompt } from "@opencode/schema/prompt"
import type { SessionInbox } from "@opencode/schema/session-inbox"
import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect, Equal, Layer } from "effect"
import type { Session } from "@opencode/schema/session"
import { ChangesIsolation } from "../changes/isolation.js"
import { Host } from "../host/host.js"
import { SubagentTasks } from "../task/tasks.js"
import { SubagentAdvice } from "../delivery/advice.js"
import { SubagentSender } from "../delivery/sender.js"
import { SubagentHistory } from "../read/history.js"
import type { SubagentRows } from "../store/rows.js"
import { SubagentSalvage } from "../read/salvage.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { RunTree } from "../run/tree.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentOwner } from "../store/owner.js"
import { PendingForks } from "../store/pending-forks.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentText } from "../text.js"
import { SubagentAccess } from "./access.js"
import { refuse, type Actor } from "./actor.js"
import { SubagentCancel } from "./cancel.js"
import { SubagentLaunch } from "./launch.js"
import { SubagentModels } from "./models.js"
import { SubagentWork } from "./work.js"

export interface Input extends SubagentLaunch.Terms {
  readonly sessionID: string
  readonly prompt: string
  /** `providerID/modelID`, with or without `#variant`. */
  readonly model?: string
  /** The ID of a message. The copy has only what came before it. */
  readonly before?: string
  /** Only an agent can wait for the copy. */
  readonly background?: boolean
  /** Stop the source once the copy has started. */
  readonly replace?: boolean
  readonly worktree?: boolean
}

const uncopied = (sessionID: string, cause: string) =>
  refuse("damaged", `opencode cannot copy subagent ${sessionID}: ${cause}.`, {
    agent: SubagentAdvice.refused.startOver,
    person: "Read what is left of its transcript.",
  })

/** The files of these prompts, in the form that a new prompt takes. */
function attached(prompts: readonly Prompt[]) {
  const files = prompts.flatMap((prompt) => prompt.files ?? [])
  return files.length > 0
    ? files.map(({ mime, data, name }) => ({ uri: `data:${mime};base64,${data}`, name }))
    : undefined
}

export const make = Effect.gen(function* () {
  const { session: sessions, lacks } = yield* Host.Service
  const tasks = yield* SubagentTasks.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const access = yield* SubagentAccess.make
  const launch = yield* SubagentLaunch.make
  const models = yield* SubagentModels.make
  const salvage = yield* SubagentSalvage.make
  const pending = yield* PendingForks.make
  const isolation = yield* ChangesIsolation.make
  const { cancel } = yield* SubagentCancel.make

  const boundary = Effect.fnUntraced(function* (sessionID: Session.ID, id: string) {
    const messageID = id as SessionMessage.ID
    // Reading a damaged message throws. It counts as found, since a caller may well want the copy to stop before it.
    const found = yield* SubagentRetry.orDamaged(sessions.message({ sessionID, messageID }), true)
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
      const child = yield* sessions.fork({ sessionID, before: plan.before, parentID }).pipe(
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

  /** What the history of a session leads its copy to expect: results that have come, and some that never will. */
  const owed = (
    { id: sessionID, ledger: { stoppedBelow = [] } }: SubagentRows.Row,
    inbox: readonly SessionInbox.Info[],
  ) => {
    const results = inbox.flatMap((item) =>
      item.type === "synthetic" && SubagentWork.isResult(item) ? item.payload.text : [],
    )
    const working = registry.children(sessionID).filter(RunState.working)
    const ids = [...new Set([...stoppedBelow, ...working.map(({ id }) => id)])].join(", ")
    const lost = `You are a copy, so these subagents will not report to you, and their work may be unfinished: ${ids}.`
    return ids ? [...results, lost] : results
  }

  const whereabouts = Effect.fnUntraced(function* (sessionID: Session.ID) {
    if (yield* SubagentOwner.elsewhere((yield* ledger.get(sessionID))?.ledger.owner)) return "elsewhere" as const
    return RunTree.state(registry, registry.get(sessionID)) ? ("running" as const) : ("stopped" as const)
  })

  /** An agent's fork is its own child. Anybody else's is a child of the source's parent. */
  return Effect.fn("SubagentControl.fork")(function* (actor: Actor, input: Input) {
    const source = yield* access.descendant(actor, input.sessionID)
    const model = input.model === undefined ? undefined : yield* models.resolve(input.model)
    const before = input.before === undefined ? undefined : yield* boundary(source.id, input.before)
    yield* SubagentLaunch.refuseTerms(input)
    if (input.worktree) yield* isolation.possible()
    const agent = yield* launch.authorize(actor, source)
    const standing = source.ledger.terms?.passed ? undefined : source.ledger.terms?.check
    const terms = { check: input.check ?? standing, timeout: input.timeout }
    const parentID = actor.call?.sessionID ?? source.parentID
    const about = ({ id, title }: Session.Info) => ({
      parentID,
      childID: id,
      agent: agent.name,
      description: title ?? "Fork",
    })
    const background = input.background === true || !actor.call || lacks("foreground")
    // opencode copies no inbox. A copy of an earlier moment is not whom the waiting prompts were meant for,
    // unless it takes the source's place.
    const takesOver = before === undefined || input.replace
    const inherited = takesOver ? SubagentHistory.inbox(sessions, source.id) : Effect.succeed([])
    const begin = Effect.fnUntraced(function* ({ child, plan }: Effect.Success<ReturnType<typeof copy>>) {
      const inbox = yield* inherited
      const waiting = inbox.flatMap((item) => (item.type === "user" ? [item] : []))
      // What the source was to read before its next step, the copy reads before its first.
      const steers = waiting.filter(({ delivery }) => delivery === "steer").map(({ payload }) => payload)
      const prompt = [...steers.map(({ text }) => text), input.prompt].join("\n\n")
      const explained = input.worktree ? isolation.explained(prompt) : prompt
      const news = takesOver ? owed(source, inbox) : []
      const text = SubagentSalvage.withQuote(plan.blocks, [...news, explained].join("\n\n"), plan.introduction)
      const metadata = SubagentSender.mark(actor.by, { prompt, forkedFrom: source.id })
      yield* isolation.inherit(child.id, source.id, before === undefined, input.worktree)
      const first = { text, files: attached(steers), metadata, model, terms, background, reused: false }
      const { task } = yield* launch.prompt(actor, about(child), first)
      for (const { payload, delivery } of waiting.filter(({ delivery }) => delivery === "queue"))
        yield* sessions
          .prompt({
            sessionID: child.id,
            text: payload.text,
            files: attached([payload]),
            metadata: payload.metadata,
            delivery,
          })
          .pipe(Effect.mapError(SubagentAccess.unreadable(child.id)))
      return { task, waiting }
    })
    const start = yield* Effect.cached(
      pending.atomically({ sourceID: source.id, parentID }, copy(source.id, parentID, before), begin),
    )
    // The stop would otherwise tell the parent that it had dropped them.
    const handOver = Effect.flatMap(start, ({ started }) =>
      Effect.forEach(started.waiting, ({ id }) =>
        Effect.ignore(sessions.cancelInbox({ sessionID: source.id, inboxID: id })),
      ),
    )
    const sibling = Effect.map(start, ({ child }) => (parentID === source.parentID ? child.id : undefined))
    if (input.replace) yield* cancel(actor, [source.id], Effect.andThen(handOver, sibling))
    const { child, plan, started } = yield* start
    return {
      sessionID: child.id,
      /** Absent if the copy is gone already. */
      answer: started.task && (yield* tasks.answer(started.task)),
      /** The copy lacks a stored message that is damaged. */
      damaged: plan.damaged,
      source: { sessionID: source.id, state: yield* whereabouts(source.id) },
    }
  })
})

/**
 * Adds to the `session.fork` of other plugins. A subagent that is copied into another subagent keeps its draft, which
 * waits in the copy's inbox for the first prompt, and the copy's result wakes its parent.
 */
export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const host = yield* Host.Service
    const ledger = yield* SubagentLedger.Service
    const salvage = yield* SubagentSalvage.make

    const withDraft = (fork: Host.Sessions["fork"]): Host.Sessions["fork"] =>
      Effect.fnUntraced(function* (input) {
        if (input.parentID === undefined || !(yield* host.session.get(input.sessionID)).parentID)
          return yield* fork(input)
        const plan = input.before === undefined ? yield* salvage.forFork(input.sessionID) : undefined
        const quoted = plan && plan.blocks.length > 0 ? plan : undefined
        const copy = yield* fork({ ...input, before: quoted?.before ?? input.before })
        if (quoted) {
          const text = SubagentSalvage.withQuote(quoted.blocks, "", quoted.introduction).trimEnd()
          yield* Effect.orDie(
            host.session.synthetic({ sessionID: copy.id, text, description: "Unfinished work", resume: false }),
          )
        }
        yield* ledger.save(copy.id, { background: true })
        return yield* host.session.get(copy.id)
      })

    yield* host.hook("plugin.fork", (event) => Effect.sync(() => void (event.fork = withDraft(event.fork))))
  }),
)
