export * as SubagentEditorAlerts from "./editor.js"

import { Effect, Option, Schema, Stream } from "effect"
import { plain } from "#api/escape"
import { Subagent } from "#api/subagent"
import { SubagentText } from "#core/text"

interface Update {
  readonly sessionUpdate: "agent_message_chunk"
  readonly messageId: string
  readonly content: { readonly type: "text"; readonly text: string }
  readonly _meta: Record<string, unknown>
}

/** The parts of opencode's ACP agent that this needs. */
export interface Agent {
  readonly client: {
    readonly event: {
      readonly subscribe: () => Stream.Stream<{ readonly type: string; readonly data?: unknown }, unknown>
    }
  }
  readonly connection: {
    readonly sessionUpdate: (input: { sessionId: string; update: Update }) => Effect.Effect<unknown, unknown>
  }
  /** `require` fails for a session that the editor does not have open. */
  readonly sessions: { readonly require: (sessionID: string) => Effect.Effect<unknown, unknown> }
}

const decode = Schema.decodeUnknownOption(Subagent.Status)

/** Editors render Markdown. In a code span, a child's text is neither a link nor an image. */
const code = (text: string) => `\`${SubagentText.excerpt(plain(text), 500).replaceAll("`", "'")}\``

/** An alert, or a subagent's question to its parent. */
type News = Omit<Subagent.Alert, "kind"> & { readonly kind: Subagent.Alert["kind"] | "question" }

const newsOf = ({ alerts = [], question }: Subagent.Status): readonly News[] =>
  question ? [...alerts, { kind: "question", since: question.since, detail: question.text }] : alerts

const idOf = (status: Subagent.Status, alert: News) => `${status.sessionID}:${alert.kind}:${alert.since}`

function message(status: Subagent.Status, alert: News): Update {
  const asks = alert.kind === "question"
  const title = asks ? "**Subagent question** from" : `**Subagent alert (${alert.kind})** for`
  const text = [
    `${title} ${code(status.description || status.sessionID)}: ${code(alert.detail)}`,
    `${asks ? "Its parent has been asked" : "Nothing was stopped"}. To look at it, run \`opencode-supervise subagent show ${status.sessionID}\`.`,
  ].join("\n\n")
  return {
    sessionUpdate: "agent_message_chunk",
    messageId: idOf(status, alert),
    content: { type: "text", text: `\n\n${text}\n\n` },
    _meta: { "opencode/subagent-alert": { sessionID: status.sessionID, ...alert } },
  }
}

/** Shows each alert and question once in the editor's conversation, also between two turns, for as long as the scope lasts. */
export const follow = Effect.fnUntraced(function* ({ client, connection, sessions }: Agent) {
  const open = new Map<string, readonly string[]>()

  const show = Effect.fnUntraced(function* (status: Subagent.Status) {
    yield* sessions.require(status.rootSessionID)
    const shown = open.get(status.sessionID) ?? []
    const alerts = newsOf(status)
    const ids = alerts.map((alert) => idOf(status, alert))
    if (ids.length > 0) open.set(status.sessionID, ids)
    if (ids.length === 0) open.delete(status.sessionID)
    for (const alert of alerts.filter((each) => !shown.includes(idOf(status, each))))
      yield* connection.sessionUpdate({ sessionId: status.rootSessionID, update: message(status, alert) })
  })

  yield* client.event.subscribe().pipe(
    Stream.filter((event) => event.type === "rpc.subagent.alert" || event.type === "rpc.subagent.state"),
    Stream.runForEach((event) =>
      Effect.forEach(Option.toArray(decode(event.data)), (status) => Effect.ignore(show(status))),
    ),
    Effect.catch((error) => Effect.logWarning("the stream of subagent alerts failed", error)),
    Effect.forkScoped,
  )
})
