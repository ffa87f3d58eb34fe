import { createSignal } from "solid-js"
import type { Report } from "#view/actions"
import { episodeOf, type Need } from "#view/needs"

export type Rows = ReturnType<typeof createRows>

export interface Row {
  readonly need: Need
  /** It still needs a person, and no remedy is under way. */
  readonly open: boolean
  /** What came of the person's remedy. */
  readonly told?: Report
}

/** What Enter does on a row never changes: another remedy or another ask of the same subagent is another row. */
const keyOf = ({ status, action }: Need) => [status.sessionID, action, status.needsInput?.requestID].join()

/**
 * The rows of an open list. None moves or leaves, a new one comes at the end, and only a key moves the cursor. So a key
 * always acts on the row that the person saw in that place, however the server's list has changed since.
 */
export function createRows(needs: () => readonly Need[]) {
  const seen = new Map<string, Need>()
  const [dealt, setDealt] = createSignal<Record<string, { episode: string; told?: Report } | undefined>>({})

  function all(): Row[] {
    const now = new Map(needs().map((need) => [keyOf(need), need]))
    for (const [key, need] of now) seen.set(key, need)
    return [...seen].map(([key, need]) => {
      const open = now.has(key) && dealt()[key]?.episode !== episodeOf(need)
      return { need, open, told: open ? undefined : dealt()[key]?.told }
    })
  }

  // The cursor comes to a row that has arrived since only when the person takes it there.
  const reach = { last: all().length - 1 }
  const [cursor, setCursor] = createSignal(Math.min(0, reach.last))
  function moveTo(index: number) {
    reach.last = Math.max(reach.last, setCursor(Math.min(Math.max(0, index), all().length - 1)))
  }

  /** Closes the selected row, if it is open, and goes on to the next. */
  function take() {
    const index = cursor()
    const row = all()[index]
    if (!row?.open) return undefined
    const { need } = row
    const note = (entry?: { episode: string; told?: Report }) => void setDealt({ ...dealt(), [keyOf(need)]: entry })
    note({ episode: episodeOf(need) })
    setCursor(Math.min(index + 1, reach.last))
    return {
      need,
      stillNeeded: () => needs().some((each) => keyOf(each) === keyOf(need)),
      done: (told: Report) => note({ episode: episodeOf(need), told }),
      reopen: () => note(),
      goBack: () => moveTo(index),
    }
  }

  return { all, cursor, moveTo, take, selected: () => all()[cursor()] }
}
