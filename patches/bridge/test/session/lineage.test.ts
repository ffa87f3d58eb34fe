import { Effect } from "effect"
import { expect, test } from "vitest"
import { SessionLineage } from "../../src/session/lineage.js"

/** Lineage with no store: a read of it would lose the event's lineage, and is counted. */
function storeless() {
  const reads = []
  const lineage = SessionLineage.make({ select: (fields) => reads.push(fields) }, {})
  const send = (event) => Effect.runSync(lineage.annotate(event))
  send({ type: "session.created", data: { sessionID: "ses_root" } })
  send({ type: "session.created", data: { sessionID: "ses_child", parentID: "ses_root" } })
  return { reads, send }
}

test("a root's event is passed on as it is, with no read of the store and no search of its data", () => {
  const { reads, send } = storeless()
  const searched = []
  const data = new Proxy({ sessionID: "ses_root" }, { ownKeys: (target) => (searched.push(1), Object.keys(target)) })
  const event = { type: "session.text.delta", data }
  expect(send(event)).toBe(event)
  expect({ reads, searched }).toEqual({ reads: [], searched: [] })
})

test("a child's form and shell have its lineage, though their data has no `sessionID`", () => {
  const { send } = storeless()
  const events = [
    { type: "form.created", data: { form: { sessionID: "ses_child" } } },
    { type: "shell.created", data: { info: { id: "sh_1", metadata: { sessionID: "ses_child" } } } },
    { type: "shell.exited", data: { id: "sh_1" } },
    { type: "shell.deleted", data: { id: "sh_1" } },
  ]
  const lineage = { sessionID: "ses_child", parentID: "ses_root", rootSessionID: "ses_root" }
  for (const event of events) expect(send(event), event.type).toEqual({ ...event, metadata: { lineage } })
})
