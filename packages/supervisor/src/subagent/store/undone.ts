export * as SubagentUndone from "./undone.js"

import { Effect, Layer } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { Database } from "#host/database"
import { SessionEvent } from "#host/session-event"
import { SessionObserver } from "../../session/observer.js"
import { SubagentRows } from "./rows.js"
import { SubagentStorage } from "./storage.js"

interface Doomed {
  readonly id: string
  readonly childID: string
  readonly state: string
  readonly text: string
  readonly time: number
}

/**
 * An undo deletes all that came after a prompt, read or not. That includes results of tasks which the undone turns
 * did not give, so each of those goes back into its child's ledger as undelivered, in the undo's own transaction.
 * This must be built before opencode's projectors.
 */
export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const sql = (yield* Database.Service).db.$client
    const storage = SubagentStorage.make(sql)

    // A result goes with the undone turns if a tool call of theirs began a run of that child before it.
    const doomed = (parentID: string, messageID: string) => sql<Doomed>`
      with first as (select seq, time_created from session_message where id = ${messageID}), notices as (
        select id, data, m.time_created as time from session_message m, first
        where session_id = ${parentID} and type = 'synthetic' and m.seq >= first.seq
        union all select id, payload, i.time_created from session_inbox i, first
        where session_id = ${parentID} and type = 'synthetic' and enqueued_seq >= first.seq
      ) select n.id, child.id as childID, json_extract(data, '$.metadata.state') as state, json_extract(data, '$.text') as text, time
      from (select * from notices where json_valid(data)) n, first
      join session_v2 child on child.id = json_extract(data, '$.metadata.childID') and child.parent_id = ${parentID}
      where json_extract(data, '$.metadata.source') = 'subagent' and not exists (
        select 1 from kv, json_each(kv.value, '$.runs') run
        where kv.key = ${SubagentStorage.PREFIX} || child.id || ${SubagentRows.ledgerKey("")}
          and cast(run.key as integer) between first.time_created and n.time
          and json_extract(run.value, '$.toolCallID') is not null)
      order by time`

    const keep = Effect.fnUntraced(function* (parentID: string, messageID: string) {
      for (const [index, { id, childID, state, text, time }] of (yield* doomed(parentID, messageID)).entries()) {
        // Its first and last lines are the tag, which it gets again when it is sent.
        const notice = { state, text: text.slice(text.indexOf("\n") + 1, text.lastIndexOf("\n")) }
        const undelivered = { [time + index / 1024]: { id, notice } }
        yield* storage.merge(childID, SubagentRows.ledgerKey(childID), { undelivered })
      }
    })

    yield* bus.project(SessionEvent.RevertEvent.Committed, ({ data }) =>
      SessionObserver.guard(() => keep(data.sessionID, data.to)),
    )
  }),
)

export const node = makeGlobalNode({ name: "subagent-undone", layer, deps: [Bus.node, Database.node] })
