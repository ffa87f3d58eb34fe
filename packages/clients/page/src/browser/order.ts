import type { Subagent } from "#api/subagent"
import { layout } from "#view/layout"
import { kindOf, urgency } from "#view/look"
import { working, type Tree } from "./forest"

/** A tree's rows, as the sidebar has them. */
export const rowsOf = (tree: Tree, lines?: number) => layout(tree.sessions, { parentID: tree.rootID, lines })

/** The subagents that need a person, most urgent first. A failure that a fork has taken over needs nobody. */
export function needy(trees: readonly Tree[]) {
  const rank = (status: Subagent.Status) => urgency(kindOf(status))
  return trees
    .flatMap((tree) => {
      const forked = new Set(tree.sessions.map((status) => status.forkedFrom))
      return rowsOf(tree)
        .rows.filter(({ urgent, status }) => urgent && !(status.state === "idle" && forked.has(status.sessionID)))
        .map(({ status }) => ({ tree, status }))
    })
    .toSorted((a, b) => rank(a.status) - rank(b.status))
}

const lastActive = (tree: Tree) =>
  tree.sessions.reduce((last, each) => Math.max(last, Date.parse(each.lastActivity)), 0)

/** Trees at work come first and keep their places. The others follow, the last active first. */
export const ordered = (trees: readonly Tree[]) =>
  trees
    .filter((tree) => tree.sessions.length > 0)
    .map((tree) => ({ tree, time: working(tree) ? Number.MAX_SAFE_INTEGER : lastActive(tree) }))
    .toSorted((a, b) => b.time - a.time || (a.tree.rootID < b.tree.rootID ? -1 : 1))
    .map(({ tree }) => tree)
