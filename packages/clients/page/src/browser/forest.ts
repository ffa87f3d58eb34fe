import { createEffect, createMemo, createSignal, on } from "solid-js"
import type { Subagent } from "#api/subagent"
import { coalesce } from "#view/coalesce"
import { unfinished } from "#view/family"
import { pages } from "#view/pages"
import { call, failedWith, messageOf } from "./rpc"
import { follow } from "./stream"

export interface Tree extends Subagent.Snapshot {
  readonly rootID: string
  readonly title?: string
  readonly directory?: string
  /** When it was read, by `performance.now()`. */
  readonly at: number
}

export type Forest = ReturnType<typeof createForest>

/** How many finished trees are shown at first, and how many more "Show older sessions" adds. */
const RECENT = 10

/** Cost, a draft's growth and the work of other opencode processes send no event, so they are asked for. */
const POLL_MS = { working: 2000, resting: 10_000, hidden: 30_000 }

/** A server that takes longer to answer counts as gone, since a lost network closes no connection. */
const PATIENCE_MS = 30_000

export const working = (tree: Tree) => tree.tree.state !== "idle" || tree.sessions.some(unfinished)

const patiently = () => ({ signal: AbortSignal.timeout(PATIENCE_MS) })

const snapshot = (sessionID: string, directory?: string) =>
  call("snapshot", { sessionID }, { directory, ...patiently() }).catch((error) =>
    failedWith(error, "not_found") ? undefined : Promise.reject(error),
  )

/** The trees of all the server's projects: the unfinished, the unresolved, the last active, and the selected one. */
export function createForest(selected: () => string | undefined) {
  const [trees, setTrees] = createSignal<readonly Tree[]>([])
  const [loaded, setLoaded] = createSignal(false)
  const [older, setOlder] = createSignal(false)
  const [missing, setMissing] = createSignal<string>()
  const [streaming, setStreaming] = createSignal<boolean>()
  const [failure, setFailure] = createSignal<unknown>()
  const [now, setNow] = createSignal(performance.now())
  const stopped = new AbortController()
  const state = {
    recent: RECENT,
    stale: new Set<string>(),
    /** What each unfinished or unresolved tree was last listed for. */
    open: new Map<string, string>(),
    /** Those who wait for the next reading. */
    waiting: [] as (() => void)[],
    readAt: 0,
  }

  const treeOf = (sessionID?: string) =>
    trees().find((tree) => tree.rootID === sessionID || tree.sessions.some((each) => each.sessionID === sessionID))

  const statusOf = (sessionID?: string) => treeOf(sessionID)?.sessions.find((each) => each.sessionID === sessionID)

  const put = (rootID: string, tree?: Tree) =>
    setTrees((all) => [...all.filter((each) => each.rootID !== rootID), ...(tree ? [tree] : [])])

  async function read(rootID: string, root: Pick<Tree, "title" | "directory"> = {}, running = false) {
    state.stale.delete(rootID)
    // Only a tree's own location knows what is wrong with its settings. An idle tree's is not asked, because that
    // would start its plugins.
    const found = await snapshot(rootID, running ? root.directory : undefined).catch((error) => {
      state.stale.add(rootID)
      throw error
    })
    const { title, directory } = root
    put(rootID, found && { ...found, rootID, title, directory, at: setNow(performance.now()) })
  }

  const find = async (id: string) => (await call("find", { id }, patiently())).sessions[0]

  async function readSelected() {
    const sessionID = selected()
    if (!sessionID || treeOf(sessionID) || missing() === sessionID) return
    const rootID = (await snapshot(sessionID))?.tree.rootSessionID
    if (rootID) return read(rootID, await find(rootID))
    setMissing(sessionID)
  }

  async function readAll() {
    // The selected tree is read first, so that it shows soonest. If that fails, the second try below reports it.
    await readSelected().catch(() => {})
    const list = (filter: object) => (cursor?: string) =>
      call("trees", { ...filter, everywhere: true, cursor }, patiently())
    const roots = (all: readonly Subagent.Trees[]) => all.flatMap((page) => page.trees)
    const open = roots(await pages(list({ unresolved: true })))
    const latest = roots(await pages(list({ all: true }), (all) => roots(all).length > state.recent))
    // No event tells of the end of a leftover command.
    const before = state.open
    state.open = new Map(open.map((root) => [root.sessionID, JSON.stringify([root.tree, root.sessions])]))
    for (const rootID of [...before.keys(), ...state.open.keys()])
      if (before.get(rootID) !== state.open.get(rootID)) state.stale.add(rootID)
    const listed = new Map([...open, ...latest.slice(0, state.recent)].map((root) => [root.sessionID, root]))
    const known = new Map(trees().map((tree) => [tree.rootID, tree]))
    const refused: unknown[] = []
    // One tree that cannot be read must not hide the others.
    const putOff = (error: unknown) => (failedWith(error, "unreachable") ? Promise.reject(error) : refused.push(error))
    for (const rootID of new Set([...listed.keys(), ...known.keys()])) {
      const [root, tree] = [listed.get(rootID), known.get(rootID)]
      const watched = state.stale.has(rootID) || tree === treeOf(selected())
      if (tree && !working(tree) && !watched) continue
      await read(rootID, root ?? (await find(rootID)), root && root.tree.state !== "idle").catch(putOff)
    }
    setOlder(latest.length > state.recent)
    setLoaded(true)
    await readSelected()
    if (refused.length > 0) throw refused[0]
  }

  const refresh = coalesce(stopped.signal, async () => {
    const waiting = state.waiting.splice(0)
    const error = await readAll().catch((error: unknown) => error)
    state.readAt = performance.now()
    setFailure(error)
    for (const resume of waiting) resume()
    if (failedWith(error, "signed_out")) stopped.abort()
  })

  const changed = (sessionID: string) => {
    const tree = treeOf(sessionID)
    if (tree) state.stale.add(tree.rootID)
    refresh()
  }

  const catchUp = () => {
    for (const tree of trees()) state.stale.add(tree.rootID)
    refresh()
  }
  document.addEventListener("visibilitychange", () => document.hidden || catchUp())

  follow(stopped.signal, {
    opened() {
      setStreaming(true)
      catchUp()
    },
    closed() {
      setStreaming(false)
      // Only a call can tell a server that is gone from one that has a new password.
      refresh()
    },
    changed,
  })
  createEffect(on(selected, refresh))

  const connection = createMemo(() => {
    if (failedWith(failure(), "signed_out")) return "signed_out"
    if (streaming() === false || failedWith(failure(), "unreachable")) return "lost"
    if (failure()) return "failing"
    return loaded() ? "live" : "connecting"
  })

  setInterval(() => {
    const busy = trees().some(working)
    // The times on screen advance only while the records are up to date.
    if (busy && connection() === "live" && !document.hidden) setNow(performance.now())
    const pace = document.hidden ? "hidden" : busy || failure() ? "working" : "resting"
    if (performance.now() - state.readAt >= POLL_MS[pace]) refresh()
  }, 1000)

  return {
    trees,
    treeOf,
    statusOf,
    loaded,
    now,
    connection,
    offline: () => connection() === "lost" || connection() === "signed_out",
    failure: () => messageOf(failure()),
    /** The selected session, if the server has none with its ID. */
    missing,
    /** Reads a session's tree again, and resolves when that has been tried. */
    reread: (sessionID: string) =>
      new Promise<void>((resolve) => {
        state.waiting.push(resolve)
        changed(sessionID)
      }),
    older,
    showOlder() {
      state.recent += RECENT
      refresh()
    },
  }
}
