import type { Plugin } from "@opencode/plugin/tui"
import { createEffect, createMemo, createSignal, on, onCleanup } from "solid-js"
import { Subagent } from "#api/subagent"
import { unfinished } from "#view/family"
import { fields } from "#view/fields"
import { kindOf, type Kind } from "#view/look"
import { needOf, needs } from "#view/needs"
import { pages } from "#view/pages"
import { reader, typeOf } from "./reader"

export type Project = ReturnType<typeof createProject>

/** The events after which something else may need a person. */
const CHANGES = /^(rpc\.subagent\.(state|alert|tree)|server\.connected)$/

/** These matter too, of a listed session or its root. A root that is not held ends its run with no event of ours. */
const ENDS = /^session\.(deleted|execution\.(succeeded|failed|interrupted))$/

const CALM: readonly Kind[] = ["running", "waiting", "queued", "succeeded"]

/** The subagents of all the project's trees that are unfinished, or whose trouble has not been dealt with. */
export function createProject(context: Plugin.Context) {
  const [reading, setReading] = createSignal<{ trees: Subagent.Trees["trees"]; at: number; directory: string }>()
  const [old, setOld] = createSignal(false)
  // A row that has been dealt with still names its tree.
  const titles = new Map<string, string | undefined>()
  const sessions = createMemo(() => reading()?.trees.flatMap((tree) => tree.sessions ?? []) ?? [])
  const directory = createMemo(() => (context.location ?? context.data.location.default()).directory)

  const refresh = reader(async (signal) => {
    const at = performance.now()
    const options = { location: { directory: directory() }, signal }
    const found = await pages((cursor) => context.client.rpc(Subagent.Rpc).trees({ unresolved: true, cursor }, options))
      .then((all) => all.flatMap((page) => page.trees))
      .catch((error) => (typeOf(error) === "rpc.unavailable" ? [] : undefined))
    // A remedy needs a session's location, and the TUI has loaded only the sessions that it has shown.
    const unknown = found?.flatMap((tree) => tree.sessions ?? []).filter((s) => !context.data.session.get(s.sessionID))
    await Promise.allSettled((unknown ?? []).map(({ sessionID }) => context.data.session.sync(sessionID)))
    for (const tree of found ?? []) titles.set(tree.sessionID, tree.title)
    setOld(!found)
    if (found) setReading({ trees: found, at, ...options.location })
    return found !== undefined
  })
  createEffect(on(directory, refresh))

  /** A reading goes through the whole store. In a tree that works and needs nobody, an event says enough. */
  const takes = (type: string, data: Subagent.Status | Subagent.Tree) => {
    const known = reading()
    const tree = known?.trees.find(({ sessionID }) => sessionID === data.rootSessionID)
    if (!known || !tree?.sessions || tree.sessions.some(needOf)) return false
    if (!("sessionID" in data)) return data.state === "working"
    if (type !== "rpc.subagent.state" || !CALM.includes(kindOf(data))) return false
    const sessions = [...tree.sessions.filter(({ sessionID }) => sessionID !== data.sessionID), data].filter(unfinished)
    setReading({ ...known, trees: known.trees.map((each) => (each === tree ? { ...tree, sessions } : each)) })
    return true
  }

  onCleanup(
    context.data.listen(({ details: event }) => {
      if (CHANGES.test(event.type) && takes(event.type, Object(event.data))) return
      const about = fields(event.data).text("sessionID")
      const listed = () => sessions().some((status) => about === status.sessionID || about === status.rootSessionID)
      if (CHANGES.test(event.type) || (ENDS.test(event.type) && listed())) refresh()
    }),
  )

  return {
    sessions,
    needs: createMemo(() => needs(sessions())),
    /** When the records were asked for, by `performance.now()`. Undefined until they have been. */
    at: () => reading()?.at,
    /** Where they were read. That follows the session on screen. */
    directory: createMemo(() => reading()?.directory),
    /** The last reading failed, so the records are those of an earlier one. */
    old,
    titleOf: (rootID: string) => titles.get(rootID),
    refresh,
  }
}
