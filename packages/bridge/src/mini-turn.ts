import { setTimeout } from "node:timers/promises"
import type { OpenCodeClient } from "@opencode/client/promise"
import { Subagent } from "#api/subagent"

/** No event says that a turn is over while its run is held, so the server is asked. */
const LOOK_EVERY_MS = 500
/** A stock server refuses every look. */
const AFTER_FAILURE_MS = 5000

/** The session that `opencode mini` shows. */
interface Input {
  readonly sessionID: string
  readonly location?: { readonly directory: string }
}

/** Resolves when the session's run is held, and rejects only when `signal` aborts. */
async function untilHeld(client: OpenCodeClient, { sessionID, location }: Input, signal: AbortSignal) {
  const options = { location: location && { directory: location.directory }, signal }
  const look = () => client.rpc(Subagent.Rpc).snapshot({ sessionID }, options)
  while (true) {
    await setTimeout(LOOK_EVERY_MS, undefined, { signal })
    const snapshot = await look().catch(() => setTimeout(AFTER_FAILURE_MS, undefined, { signal }))
    if (snapshot?.held) return
  }
}

type Wait = (input: Input, options: { readonly signal: AbortSignal }) => Promise<unknown>

/** mini keeps a shell command, `/compact` and `/new` back until this wait ends, so it must end with the turn. */
export const wait =
  (theirs: Wait, host: { readonly client: OpenCodeClient; readonly input: Input }): Wait =>
  (input, options) => {
    const over = new AbortController()
    const signal = AbortSignal.any([options.signal, over.signal])
    return Promise.race([theirs(input, { signal }), untilHeld(host.client, host.input, signal)]).finally(() =>
      over.abort(),
    )
  }

interface View {
  readonly input: Input
  /** One connection to the event stream. */
  readonly attempt: { readonly client: OpenCodeClient; readonly signal: AbortSignal }
  readonly showIdle: (status: string) => void
}

const watches = new WeakMap<View["attempt"], AbortController>()

/** mini keeps the end of an answer back until it shows the session as idle, and waits only for turns that it prompts. */
function idleWhenHeld({ input, attempt, showIdle }: View) {
  const watch = new AbortController()
  watches.get(attempt)?.abort()
  watches.set(attempt, watch)
  untilHeld(attempt.client, input, AbortSignal.any([attempt.signal, watch.signal])).then(
    () => showIdle(""),
    () => {},
  )
}

/** Takes each event of mini's session. Any step or compaction may be the last of its turn. */
export function observe(host: View & { readonly event: { readonly type: string } }) {
  if (/^session\.(step|compaction)\.(ended|failed)$/.test(host.event.type)) return idleWhenHeld(host)
  if (/^session\.(step|compaction|execution)\./.test(host.event.type)) watches.get(host.attempt)?.abort()
}

export function loaded(host: View & { readonly state: { readonly rootActive: boolean } }) {
  if (host.state.rootActive) idleWhenHeld(host)
}
