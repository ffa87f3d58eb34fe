import type { Subagent } from "#api/subagent"
import { alarming, causeOf, kindOf, KINDS, progressOf, urgency } from "./look"
import { needOf } from "./needs"

export interface Row {
  readonly status: Subagent.Status
  /** It needs attention. */
  readonly urgent: boolean
  /** In lines: the title, then the state unless it has finished, then the cause, or its progress if there is room. */
  readonly height: 1 | 2 | 3
  /** The guides before its first line, and before the others. */
  readonly branch: string
  readonly trunk: string
}

export interface Options {
  readonly parentID: string
  /** How many lines the rows may take. */
  readonly lines?: number
}

/** Guides beyond this depth are left out, so that a title always has room. */
const DEPTH = 4

/**
 * The descendants of a session as a tree, most urgent first. Where not all fit, the least urgent are hidden, but never
 * the one that cost most.
 */
export function layout(statuses: readonly Subagent.Status[], options: Options) {
  const children = new Map<string, Subagent.Status[]>()
  for (const status of statuses) children.set(status.parentID, [...(children.get(status.parentID) ?? []), status])

  const entries = (parentID: string, above: readonly Entry[]): Entry[] =>
    (children.get(parentID) ?? []).flatMap((status) => {
      const entry = { ...measure(status), status, above }
      return [entry, ...entries(status.sessionID, [...above, entry])]
    })
  const ranked = entries(options.parentID, []).toSorted(
    // Those that work keep their places. Of those that have finished, the latest matter most.
    (a, b) => a.rank - b.rank || (a.finished ? b.status.lastActivity.localeCompare(a.status.lastActivity) : 0),
  )

  // A row brings its ancestors along. The order of this set is that of the most urgent row in each branch.
  const shown = new Set<Entry>()
  const dearest = ranked.filter((entry) => entry.status.cost > 0).toSorted((a, b) => b.status.cost - a.status.cost)[0]
  const kept = dearest ? [...dearest.above, dearest] : []
  const room = { lines: (options.lines ?? Infinity) - heightOf(kept) }
  for (const entry of ranked) {
    const added = [...entry.above, entry].filter((each) => !shown.has(each))
    room.lines -= heightOf(added.filter((each) => !kept.includes(each)))
    if (room.lines < 0 && shown.size > 0) break
    added.forEach((each) => shown.add(each))
  }
  kept.forEach((each) => shown.add(each))
  // Progress never takes the place of a row.
  const saying = [...shown].filter((entry) => entry.height === 2 && progressOf(entry.status))
  const taller = new Set(saying.length <= room.lines ? saying : [])

  const rows = (parent: Entry | undefined, guides: readonly string[]): Row[] =>
    [...shown]
      .filter((entry) => entry.above.at(-1) === parent)
      .flatMap((entry, index, siblings) => {
        const last = index === siblings.length - 1
        const draw = (own: string) => (parent ? [...guides, own].slice(-DEPTH) : [])
        const trunk = draw(last ? "  " : "│ ")
        const below = rows(entry, trunk)
        const { status, urgent } = entry
        const height = taller.has(entry) ? 3 : entry.height
        const branch = draw(last ? "└ " : "├ ").join("")
        return [
          { status, urgent, height, branch, trunk: `${trunk.join("")}${below.length > 0 ? "│ " : "  "}` },
          ...below,
        ]
      })
  return { rows: rows(undefined, []), hidden: ranked.filter((entry) => !shown.has(entry)).map(({ status }) => status) }
}

interface Entry extends ReturnType<typeof measure> {
  readonly status: Subagent.Status
  readonly above: readonly Entry[]
}

const heightOf = (entries: readonly Entry[]) => entries.reduce((sum, each) => sum + each.height, 0)

function measure(status: Subagent.Status) {
  const kind = kindOf(status)
  const urgent = status.state === "idle" ? needOf(status) !== undefined : alarming(kind)
  const finished = status.state === "idle" && !urgent
  const height: Row["height"] = finished ? 1 : causeOf(status) ? 3 : 2
  // One that was stopped at a limit has left its task undone, as a failure has.
  const rank = urgency(status.state === "idle" ? "failed" : kind)
  return { urgent, finished, height, rank: finished ? Object.keys(KINDS).length : rank }
}
