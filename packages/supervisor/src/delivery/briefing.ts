export * as SubagentBriefing from "./briefing.js"

import type { SessionHooks } from "@opencode/plugin/effect/session"
import { Effect } from "effect"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentEvents } from "../run/events.js"
import { RunRegistry } from "../run/registry.js"
import type { RunState } from "../run/state.js"
import { RunTree } from "../run/tree.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import { Task } from "../task/task.js"
import { SubagentText } from "../text.js"
import { SubagentNotice } from "./notice.js"
import { SubagentOutbox } from "./outbox.js"

const LISTED = 50

/** Makes the function that corrects what a parent is about to read of its children, just before its request goes out. */
export const make = Effect.gen(function* () {
  const host = yield* Host.Service
  const observer = yield* SessionObserver.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const outbox = yield* SubagentOutbox.Service

  const compacted = (sessionID: string, value: boolean) =>
    void registry.feed(sessionID, { type: "changed", session: { compacted: value } })
  yield* observer.each({ "session.compaction.ended": ({ data }) => compacted(data.sessionID, true) })

  const line = (child: RunState.Info) => {
    const name = Task.open(child)?.about?.description
    const asks = child.run?.question && `, waits for your answer to ${SubagentText.json(child.run.question.text)}`
    return `- ${child.id}${name ? ` ${SubagentText.quote(name, 200)}` : ""}${asks ?? ""}`
  }

  /** A summary may well leave out the children that are still at work. */
  function roll(sessionID: string): string[] {
    if (!registry.get(sessionID)?.compacted) return []
    compacted(sessionID, false)
    const busy = registry.children(sessionID).filter(({ id }) => RunTree.busy(registry, id))
    if (busy.length === 0) return []
    const more = busy.length > LISTED ? [`- and ${busy.length - LISTED} more`] : []
    const lead = "These subagents of yours are unfinished. Their results will arrive, so do not start them again:"
    return [lead, ...busy.slice(0, LISTED).map(line).map(SubagentNotice.escape), ...more]
  }

  /** A stop tells nobody whom it stops, so one that is continued would go on waiting for its children. */
  const stopped = Effect.fnUntraced(function* (sessionID: string) {
    const { stoppedBelow } = yield* SubagentRetry.persist(ledger.read(sessionID))
    if (!stoppedBelow) return []
    const left = yield* SubagentRetry.persist(ledger.some([...new Set(stoppedBelow)]))
    ledger.note(sessionID, { stoppedBelow: null })
    const ids = left.flatMap(({ id }) => (RunTree.busy(registry, id) ? [] : id)).join(", ")
    return ids
      ? [`These subagents of yours were stopped along with you, and report only if you continue them: ${ids}.`]
      : []
  })

  return Effect.fnUntraced(function* (request: SessionHooks["context"]) {
    const { sessionID } = request
    yield* outbox.admitted(sessionID)
    const { parentID, run } = registry.get(sessionID) ?? {}
    const news = parentID && SubagentEvents.continues(run, request.messages) ? yield* stopped(sessionID) : []
    const text = [...outbox.outdated(sessionID, request.messages), ...news, ...roll(sessionID)].join("\n")
    if (text) yield* host.session.append(sessionID, { text, description: "Subagents now" }, request)
  })
})
