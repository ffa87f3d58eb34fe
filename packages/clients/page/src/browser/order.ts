import { layout } from "#view/layout"
import { needs, type Need } from "#view/needs"
import { working, type Tree } from "./forest"

/** The most lines that the sidebar gives to a subagent. */
const TALLEST = 3

/** A tree's rows, as the sidebar has them. Those in trouble are all there, and the others get `lines` more. */
export function rowsOf(tree: Tree, lines: number) {
  const { rootID: parentID, sessions } = tree
  const troubled = layout(sessions, { parentID }).rows.filter((row) => row.urgent).length
  return layout(sessions, { parentID, lines: lines + TALLEST * troubled })
}

export type Needy = Need & { readonly tree: Tree }

/** What needs a person in all these trees, most urgent first. */
export function needy(trees: readonly Tree[]) {
  const roots = new Map(trees.map((tree) => [tree.rootID, tree]))
  return needs(trees.flatMap((tree) => tree.sessions)).flatMap((need): Needy[] => {
    const tree = roots.get(need.status.rootSessionID)
    return tree ? [{ ...need, tree }] : []
  })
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
