export * as Asker from "./asker.js"

import { Effect, Stream } from "effect"
import { SubagentText } from "#core/text"
import type { Bus } from "#host/bus"
import { Session } from "#host/session"

const PREFIX = "data: "
const ASKS = /"type":"(permission\.asked|form\.created)"/

/** The data of an ask, with a sentence in the one place where the web client shows it. */
function signed(event: Bus.Event, sentence: string) {
  if (event.type === "permission.asked") return { ...event.data, resources: [...event.data.resources, sentence] }
  if (event.type !== "form.created") return event.data
  const fields = event.data.form.fields.map((field) => ({
    ...field,
    description: [field.description ?? field.title, `(${sentence})`].filter(Boolean).join(" "),
  }))
  return { form: { ...event.data.form, fields } }
}

const sessionOf = (event: Bus.Event) => {
  if (event.type === "form.created") return event.data.form.sessionID as Session.ID
  return event.type === "permission.asked" ? event.data.sessionID : undefined
}

/**
 * The web client and the desktop app show a subagent's ask in its root's session, as if the root had asked. This makes the
 * function that adds to the frames of an event stream which subagent it is.
 */
export const make = Effect.map(Session.Service, (sessions) => {
  const named = Effect.fnUntraced(function* (frame: string) {
    const event: Bus.Event = JSON.parse(frame.slice(PREFIX.length))
    const sessionID = sessionOf(event)
    const session = sessionID && (yield* sessions.get(sessionID))
    if (!session?.parentID) return frame
    const sentence = `Asked by the subagent ${SubagentText.quote(session.title ?? session.id, 80)}.`
    return `${PREFIX}${JSON.stringify({ ...event, data: signed(event, sentence) })}\n\n`
  })
  return Stream.mapEffect((frame: string) =>
    ASKS.test(frame) ? Effect.catchCause(named(frame), () => Effect.succeed(frame)) : Effect.succeed(frame),
  )
})
