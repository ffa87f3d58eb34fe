export * as Asker from "./asker.js"

import { Effect, Layer, Stream } from "effect"
import { SubagentText } from "#core/text"
import type { Bus } from "#host/bus"
import { Form } from "#host/form"
import { Session } from "#host/session"
import { SessionStore } from "#host/session-store"
import { inBrowser } from "./browser.js"

const PREFIX = "data: "
const ASKS = /"type":"(permission\.asked|form\.created)"/

const sentenceOf = (session?: Session.Info) =>
  session?.parentID && `Asked by the subagent ${SubagentText.quote(session.title ?? session.id, 80)}.`

const signedForm = (form: Form.Info, sentence: string) =>
  ({
    ...form,
    fields: form.fields.map((field) => ({
      ...field,
      description: [field.description ?? field.title, `(${sentence})`].filter(Boolean).join(" "),
    })),
  }) as unknown as Form.Info

/** The data of an ask, with a sentence in the one place where the web client shows it. */
function signed(event: Bus.Event, sentence: string) {
  if (event.type === "permission.asked") return { ...event.data, resources: [...event.data.resources, sentence] }
  return event.type === "form.created" ? { form: signedForm(event.data.form, sentence) } : event.data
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
    const sentence = sentenceOf(sessionID && (yield* sessions.get(sessionID)))
    if (!sentence) return frame
    return `${PREFIX}${JSON.stringify({ ...event, data: signed(event, sentence) })}\n\n`
  })
  return Stream.mapEffect((frame: string) =>
    ASKS.test(frame) ? Effect.catchCause(named(frame), () => Effect.succeed(frame)) : Effect.succeed(frame),
  )
})

/** The same for the open forms that a browser fetches when it loads. */
export const forms = Layer.effect(
  Form.Service,
  Effect.zipWith(Form.Service, SessionStore.Service, (theirs, store) => {
    const named = (form: Form.Info) =>
      Effect.map(store.get(form.sessionID as Session.ID), (session) => {
        const sentence = sentenceOf(session)
        return sentence ? signedForm(form, sentence) : form
      })
    return {
      ...theirs,
      list: Effect.fnUntraced(function* (filter) {
        const open = yield* theirs.list(filter)
        return (yield* inBrowser) ? yield* Effect.forEach(open, named) : open
      }),
    }
  }),
)
