import type { Plugin } from "@opencode/plugin/tui"
import { createEffect, createMemo, createSignal, on, onCleanup } from "solid-js"
import { lineageOf } from "#api/lineage"
import { Subagent } from "#api/subagent"
import { describe } from "#view/look"
import { createPulses } from "./pulse"
import { reader, typeOf } from "./reader"

export type Feed = ReturnType<typeof createFeed>

/** The events after which a status record may read differently. */
const CHANGES =
  /^(rpc\.subagent|permission|form)\.|^session\.(created|deleted|renamed|status|agent\.selected|inbox\.enqueued|revert\.\w+|step\.ended|tool\.(called|success|failed))$/

type Records = Pick<Subagent.Snapshot, "sessions" | "problems">

const NONE = { sessions: [], at: 0 }

/** Stands in place of the tree when a server that had one is followed by one that has none. */
const REPLACED = {
  sessions: [],
  problems: [
    {
      key: "plugins",
      refuses: false,
      message:
        "Subagents are no longer supervised here. If stock opencode has replaced the server, their commands and asks have ended. To supervise them again, run: opencode-supervise service restart",
    },
  ],
}

/**
 * The status records of one tree. The server alone derives them: an event only says that they are stale, and a burst
 * of events costs one snapshot. A server without the RPC sends no such events, and is asked once for each connection.
 */
export function createFeed(context: Plugin.Context, rootID: () => string | undefined) {
  const [snapshot, setSnapshot] = createSignal<Records & { at: number }>(NONE)
  const [now, setNow] = createSignal(0)
  const [old, setOld] = createSignal(false)
  const [stale, setStale] = createSignal(undefined, { equals: false })
  const pulses = createPulses()

  createEffect(
    on(rootID, (sessionID) => {
      setSnapshot(NONE)
      setOld(false)
      pulses.clear()
      if (!sessionID) return
      let served = false
      const refresh = reader(async (signal) => {
        const location = context.data.session.get(sessionID)?.location
        const records = await context.client
          .rpc(Subagent.Rpc)
          .snapshot({ sessionID }, { location, signal })
          .catch((error) => {
            if (typeOf(error) === "rpc.unavailable") return served ? REPLACED : NONE
            // The session is gone. Any other failure may pass.
            return typeOf(error) === "not_found" ? NONE : undefined
          })
        if (signal.aborted) return true
        setOld(records === undefined)
        served ||= records !== undefined && records !== NONE
        if (records) setSnapshot({ ...records, at: setNow(performance.now()) })
        return records !== undefined
      })
      const unlisten = context.data.listen(({ details: event }) => {
        if (event.type === "server.connected") {
          pulses.clear()
          return refresh()
        }
        if (event.type === "config.updated" && snapshot().at > 0) return refresh()
        // Stock opencode's events have no lineage. There our own events name their root, and the records know the rest.
        const about: { sessionID?: string; rootSessionID?: string } = lineageOf(event) ?? Object(event.data)
        const { sessions } = snapshot()
        // A client that starts on a grandchild may not know the root. The records do.
        const root = sessions[0]?.rootSessionID ?? sessionID
        const known = sessions.some((status) => about.sessionID === status.sessionID || about.sessionID === root)
        if (about.rootSessionID !== root && !known) return
        if (about.sessionID) pulses.note(about.sessionID, event)
        if (CHANGES.test(event.type)) refresh()
      })
      onCleanup(unlisten)
      createEffect(on(stale, refresh))
    }),
  )

  // Only the times on screen move with this clock. It asks nothing of the server, and stands still for an old tree.
  const working = createMemo(() => !old() && snapshot().sessions.some((status) => status.state !== "idle"))
  createEffect(() => {
    if (!working()) return
    const timer = setInterval(() => setNow(performance.now()), 1000)
    onCleanup(() => clearInterval(timer))
  })

  return {
    sessions: () => snapshot().sessions,
    problems: () => snapshot().problems ?? [],
    /** The last snapshot failed, so the records are those of an earlier one. */
    old,
    /** Reads the records again, after a change that sends no event. */
    refresh: () => setStale(),
    /** Whether its model is writing a tool's input. */
    writesCall: (status: Subagent.Status) =>
      pulses.get(status.sessionID, now())?.preparing !== undefined ||
      !["text", "reasoning"].includes(status.step?.writing ?? "text"),
    describe: (status: Subagent.Status) => describe(status, now() - snapshot().at, pulses.get(status.sessionID, now())),
  }
}
