export * as ChangesReplay from "./replay.js"

import { Effect } from "effect"
import type { Content } from "./content.js"
import { attempt } from "./error.js"
import type { Logs, Out } from "./log.js"
import { ChangesMerge } from "./merge.js"
import type { Step } from "./move.js"

/** Edits go out newest first, and then others come in oldest first. */
const inOrder = (steps: readonly Step[]) => {
  const sorted = steps.toSorted((a, b) => a.edit.at - b.edit.at || a.index - b.index)
  return [...sorted.filter((step) => step.out).toReversed(), ...sorted.filter((step) => !step.out)]
}

const turned = (steps: readonly Step[], out?: Out): Step[] => steps.map((step) => ({ ...step, out }))

const ontoOf = ({ edit, out }: Step) => (out && edit.onto) || undefined

/** Works out what steps make of one file's content. Each function gives nothing on a conflict. */
export function make(logs: Logs) {
  /** Takes the edits as they were made. */
  const whole = Effect.fnUntraced(function* (current: Content, steps: readonly Step[]) {
    const owners = new Map(steps.flatMap(({ sessionID, edit }) => [edit.from, edit.to].map((id) => [id, sessionID])))
    const changes = inOrder(steps).map(({ edit, out }) => (out ? { from: edit.to, to: edit.from } : edit))
    // A content that a worktree's edit starts from has no mode of its own, and an edit before it tells.
    const modes = new Map<string, number | undefined>()
    for (const { edit } of steps)
      for (const side of ["from", "to"] as const) modes.set(edit[side], modes.get(edit[side]) ?? edit.modes?.[side])
    const load = (id: string) => logs.content(owners.get(id)!, id, modes.get(id))
    let content = current
    for (const ids of ChangesMerge.joined(changes)) {
      const change = { from: yield* load(ids.from), to: yield* load(ids.to) }
      const merged = yield* attempt(() => ChangesMerge.merge(content, change))
      if (!merged) return undefined
      content = merged
    }
    return content
  })

  /** Takes out what these edits added to the content that they were applied to. */
  const added = Effect.fnUntraced(function* (current: Content, steps: readonly Step[], onto: string) {
    const to = yield* logs.content(steps[0]!.sessionID, onto)
    const from = yield* whole(to, turned(steps))
    if (from?.id === to.id) return current
    return yield* from ? attempt(() => ChangesMerge.merge(current, { from, to })) : whole(current, steps)
  })

  const replay = Effect.fnUntraced(function* (current: Content, steps: readonly Step[]) {
    let content: Content | undefined = current
    for (const rest = inOrder(steps); content && rest[0];) {
      const onto = ontoOf(rest[0])
      const end = rest.findIndex((step) => ontoOf(step) !== onto)
      const together = rest.splice(0, end < 0 ? rest.length : end)
      content = yield* onto ? added(content, together, onto) : whole(content, together)
    }
    return content
  })

  /** Whether `from` had a part of what these steps have put into `to`. */
  const overlaps = (from: Content, to: Content, steps: readonly Step[]) =>
    Effect.map(whole(to, turned(steps, "undo")), (bare) => bare !== undefined && bare.id !== from.id)

  /** Whether all of these steps are still to be taken: they change the content, and their reverse gives it back. */
  const isDue = Effect.fnUntraced(function* (from: Content, steps: readonly Step[]) {
    const to = yield* replay(from, steps)
    if (!to || to.id === from.id) return false
    const back = turned(steps, steps[0]?.out ? undefined : "undo")
    return (yield* replay(to, back))?.id === from.id || (yield* whole(to, back))?.id === from.id
  })

  return { replay, overlaps, isDue }
}
