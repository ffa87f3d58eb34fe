import { setTimeout } from "node:timers/promises"
import type { Subagent } from "#api/subagent"
import { descendants, isLive } from "#view/family"
import type { OpenCodeClient } from "@opencode/client/promise"
import { hasEnded } from "../follow"
import type { Note } from "./asks"
import { mayLast, stuck } from "./stuck"

/** No event says that a parent has left an alert alone. */
const LOOK_EVERY_MS = 500
/** A store that is locked for a moment must not end the run, and with it a private server. */
const FAILED_LOOKS = 20

/** What the events have shown of the tree. */
export interface Seen {
  tree: Subagent.Tree
  readonly sessions: Map<string, Subagent.Status>
}

export interface Watch {
  readonly client: OpenCodeClient
  readonly sessionID: string
  /** True for `--wait`, false for `--no-wait`. */
  readonly wait: boolean | undefined
  readonly seen: Seen
  readonly snapshot: () => Promise<Subagent.Snapshot>
  readonly note: Note
  /** The subagents that this run has stopped. */
  readonly stopped: Set<string>
  readonly signal: AbortSignal
}

/** `--session` can name a subagent. The rest of its tree is then none of this run's business. */
const restsAlone = (sessions: readonly Subagent.Status[], sessionID: string) =>
  sessions.some((status) => status.sessionID === sessionID && !isLive(status))

/** Whether a snapshot could show anything to act on. A large tree makes one costly. */
function worthALook({ wait, seen, sessionID }: Watch, idle: boolean) {
  const sessions = [...seen.sessions.values()]
  if (wait === false) return seen.tree.held || seen.sessions.get(sessionID)?.state === "waiting"
  if (idle && (seen.tree.state === "idle" || restsAlone(sessions, sessionID))) return true
  return sessions.some((status) => status.alerts?.some(mayLast))
}

function isOver({ wait, sessionID }: Watch, snapshot: Subagent.Snapshot, idle: boolean) {
  if (wait === false) return snapshot.held === true
  const ended = wait ? hasEnded(snapshot) : snapshot.tree.state === "idle"
  return idle && (ended || restsAlone(snapshot.sessions, sessionID))
}

/** An interrupt keeps the subagent's work and tells its parent, and needs none of the supervision tools. */
async function stopStuck({ client, sessionID, note, stopped }: Watch, { sessions }: Subagent.Snapshot) {
  for (const status of descendants(sessions, sessionID)) {
    const why = stuck(status)
    if (why === undefined) continue
    note(status.sessionID, `this run stopped it, as ${why}`)
    stopped.add(status.sessionID)
    await client.session.interrupt({ sessionID: status.sessionID })
  }
}

/** Resolves when `run` is to end. `firstIdle` resolves when the session's first run has ended. */
export async function ending(watch: Watch, firstIdle: Promise<unknown>): Promise<void> {
  const state = { idle: false, failures: 0 }
  const idled = firstIdle.then(() => true)
  const look = async () => {
    const snapshot = await watch.snapshot()
    if (watch.wait !== false) await stopStuck(watch, snapshot)
    state.failures = 0
    return isOver(watch, snapshot, state.idle)
  }
  const bear = (error: unknown) => (++state.failures < FAILED_LOOKS ? false : Promise.reject(error))
  while (!watch.signal.aborted) {
    const pause = setTimeout(LOOK_EVERY_MS, state.idle)
    state.idle = await (state.idle ? pause : Promise.race([pause, idled]))
    if (state.idle && watch.wait === false) return
    if (worthALook(watch, state.idle) && (await look().catch(bear))) return
  }
}
