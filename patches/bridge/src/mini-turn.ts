// `opencode mini` keeps the end of an answer, a shell command, `/compact` and `/new` back until its session is idle.
// So it is given a client that shows a held run as ended.
import { EventEmitter, on } from "node:events"
import type { OpenCodeClient } from "@opencode/client/promise"
import { isSubagentEvent } from "#api/event"
import { Subagent } from "#api/subagent"
import { withWait } from "#cli/run/wait"

/** What mini gives the function that follows one session. */
interface Input {
  readonly sdk: OpenCodeClient
  readonly sessionID: string
  readonly location?: { readonly directory: string }
  readonly reconnect?: (signal: AbortSignal) => Promise<OpenCodeClient>
  readonly onClient?: (client: OpenCodeClient) => void
}

type Events = ReturnType<OpenCodeClient["event"]["subscribe"]>

export const transport = (theirs: (input: Input) => unknown) => (input: Input) => {
  const { reconnect, onClient } = input
  const holds = new EventEmitter()
  let latest = input.sdk
  return theirs({
    ...input,
    sdk: idleWhenHeld(latest, input, holds),
    reconnect: reconnect && (async (signal) => idleWhenHeld((latest = await reconnect(signal)), input, holds)),
    // The rest of mini keeps the plain client, since it outlasts this session.
    onClient: () => onClient?.(latest),
  })
}

/** `holds` emits `held` whenever the session may have become held. */
function idleWhenHeld(client: OpenCodeClient, { sessionID, location }: Input, holds: EventEmitter): OpenCodeClient {
  /** Undefined if the server does not say, as stock's does not. */
  const isHeld = (signal?: AbortSignal) =>
    client
      .rpc(Subagent.Rpc)
      .snapshot({ sessionID }, { location: location && { directory: location.directory }, signal })
      .then(({ held }) => held === true)
      .catch(() => undefined)

  async function untilHeld(signal: AbortSignal) {
    const signs = on(holds, "held", { signal })
    // A hold that the prompt is about to end does not count.
    const inbox = await client.session.inbox.list({ sessionID }, { signal })
    if (inbox.every(({ type }) => type === "synthetic") && (await isHeld(signal))) return
    for await (const _ of signs) if ((await isHeld(signal)) !== false) return
  }

  const waiting = withWait(client, (wait) => (input, options) => {
    const over = new AbortController()
    const signal = AbortSignal.any([over.signal, options?.signal ?? over.signal])
    const idle = wait(input, { signal })
    return Promise.race([idle, untilHeld(signal).catch(() => idle)]).finally(() => over.abort())
  })

  const active: OpenCodeClient["session"]["active"] = async (options) => {
    const all = await client.session.active(options)
    if (!(sessionID in all) || !(await isHeld(options?.signal))) return all
    holds.emit("held")
    return Object.fromEntries(Object.entries(all).filter(([id]) => id !== sessionID))
  }

  return {
    ...waiting,
    session: { ...client.session, active },
    event: {
      ...client.event,
      subscribe: (options) => endingAtHolds(client.event.subscribe(options), sessionID, holds),
    },
  }
}

/** Passes events on, and adds the end of a run each time that the session's run is held. */
async function* endingAtHolds(events: Events, sessionID: string, holds: EventEmitter): Events {
  const state = { held: false, stepping: false }
  for await (const event of events) {
    yield event
    const own = "sessionID" in event.data && event.data.sessionID === sessionID
    const phase = own && /^session\.(?:step|compaction)\.(started|ended|failed)$/.exec(event.type)?.[1]
    if (phase) state.stepping = phase === "started"
    // A subagent that is held has no event but that of its state.
    if (own && isSubagentEvent(event, "state") && event.data.state === "waiting") holds.emit("held")
    if (!isSubagentEvent(event, "tree") || event.data.rootSessionID !== sessionID) continue
    const begins = event.data.held && !state.held
    state.held = event.data.held === true
    // The tree's event can come after the start of the step that has ended the hold.
    if (!begins || state.stepping) continue
    holds.emit("held")
    yield { ...event, type: "session.execution.succeeded", data: { sessionID } } as never
  }
}
