export * as SubagentRequest from "./request.js"

import type { SessionHooks } from "@opencode/plugin/effect/session"
import { Effect } from "effect"
import { SubagentBriefing } from "./delivery/briefing.js"
import { Host } from "./host/host.js"
import { SessionObserver } from "./host/observer.js"
import { SubagentLimits } from "./policy/limits.js"
import { SubagentSettings } from "./policy/settings.js"
import { SubagentStallTimeout } from "./policy/stall-timeout.js"
import { SubagentReplay } from "./provider/replay.js"
import { SubagentChanges } from "./read/changes.js"
import { SubagentHistory } from "./read/history.js"
import { SubagentSalvage } from "./read/salvage.js"
import { RunEnding } from "./run/ending.js"
import { SubagentEvents } from "./run/events.js"
import { RunRegistry } from "./run/registry.js"
import { SubagentFamily } from "./store/family.js"
import { SubagentLedger } from "./store/ledger.js"
import { SubagentText } from "./text.js"

type Request = SessionHooks["context"]

/** All that happens before a model request goes out. A root's requests are only noted. */
export const register = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const host = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const family = yield* SubagentFamily.Service
  const ledger = yield* SubagentLedger.Service
  const salvage = yield* SubagentSalvage.make
  const pass = yield* SubagentLimits.make
  const brief = yield* SubagentBriefing.make

  const configure = ({ sessionID, agent }: Pick<Request, "sessionID" | "agent">) =>
    Effect.map(ctx.config.entries(), (entries) =>
      registry.note(sessionID, {
        agent,
        stallAfter: SubagentStallTimeout.resolve(entries) || undefined,
        settings: SubagentSettings.resolve(entries),
      }),
    )

  /**
   * Gives a child its draft with the first request after a cut, whoever makes it go on: opencode's own retry, its
   * `subagent` tool, or a person. Every later request has the quote too, once.
   */
  const remind = Effect.fnUntraced(function* (request: Request) {
    const run = registry.get(request.sessionID)?.run
    // The cut may have ended an earlier run, of which a new child has none.
    const continued = SubagentEvents.continues(run, request.messages)
    const blocks = run?.cutCall || continued ? yield* salvage.forResume(request.sessionID) : []
    if (blocks.length === 0) return
    const text = SubagentSalvage.withQuote(blocks, continued ? "" : SubagentSalvage.REDO).trimEnd()
    yield* host.session.append(request.sessionID, { text, description: "Unfinished step" }, request)
  })

  const repair = (request: Request) =>
    Effect.map(family.get(request.sessionID), (node) => {
      if (node?.parentID) request.messages = SubagentReplay.abridge(SubagentReplay.repair(request.messages))
    })

  /** Where a compaction hides the history before it, the status still needs its files, and the result its answers. */
  const keepHistory = Effect.fnUntraced(function* (sessionID: string) {
    const { parentID, run } = registry.get(sessionID) ?? {}
    const row = parentID && host.lacks("history") ? yield* ledger.get(sessionID) : undefined
    if (!row) return
    const { last, files } = yield* SubagentChanges.ofHistory(host.session, row, run)
    if (last) yield* ledger.save(sessionID, { stretch: { last, files }, stretchUntil: null })
    if (!run?.steps) return
    const messages = yield* SubagentHistory.lastRun(host.session, row, run.steps)
    registry.note(sessionID, { hidden: SubagentHistory.joined(run.hidden, messages) })
  })

  yield* ctx.session.hook(
    "context",
    Effect.fnUntraced(function* (request) {
      const { sessionID } = request
      yield* host.caughtUp
      const { parentID, run } = registry.get(sessionID) ?? {}
      yield* pass(sessionID, request)
      if (parentID) yield* Effect.andThen(remind(request), repair(request))
      yield* Effect.andThen(brief(request), configure(request))
      registry.feed(sessionID, { type: "request", model: SubagentText.modelName(request.model) })
      if (SubagentEvents.isLastStep(request.messages)) registry.note(sessionID, { outOfSteps: true })
      // A restart can resume only what the store knows of, so a run's first request waits for its record.
      if (parentID && !run?.worked) yield* SessionObserver.guard(() => ledger.saved(sessionID))
    }),
  )

  // A run can begin with a compaction. A summary that opencode prepares in the background holds up no run.
  yield* ctx.session.hook(
    "compaction",
    Effect.fnUntraced(function* (request) {
      yield* host.caughtUp
      if (registry.get(request.sessionID)?.run?.awaitingModel) yield* pass(request.sessionID)
      yield* SessionObserver.guard(() => keepHistory(request.sessionID))
      yield* Effect.andThen(configure(request), repair(request))
    }),
  )

  yield* ctx.session.hook("generate", repair)

  yield* ctx.session.hook(
    "retry",
    Effect.fnUntraced(function* (event) {
      const { sessionID } = event
      const { waited, compacting } = registry.get(sessionID)?.run ?? {}
      registry.note(sessionID, { waited: undefined })
      // opencode takes a login's token before a request waits, and it may have expired since. A retry takes a new one.
      if (waited && RunEnding.causeOf(event.error) === "auth") event.decision = { retry: true, delay: 0 }
      // It sends a compaction again with no hook in between.
      if (!compacting || !(yield* ledger.read(sessionID)).usageLimit) return
      yield* pass(sessionID)
      registry.feed(sessionID, { type: "compacting" })
    }),
  )
})
