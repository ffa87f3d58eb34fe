export * as ChangesChoice from "./choice.js"

import { Effect } from "effect"
import { ChangesContent } from "./content.js"
import { ChangesError } from "./error.js"
import { ChangesMerge } from "./merge.js"
import { ChangesMove, type Step } from "./move.js"

/** What a person said about the files that an undo or an apply cannot decide on alone. */
export interface Choice {
  /** Files that changed while a command ran, and are to be undone all the same. */
  readonly agreed?: readonly string[]
  /** Files that are to stay as they are. */
  readonly keep?: readonly string[]
}

const pathsOf = (steps: readonly Step[], matches: (own: Step[]) => boolean) =>
  [...Map.groupBy(steps, (step) => step.edit.path)].flatMap(([path, own]) => (matches(own) ? [path] : []))

const net = (own: readonly Step[]) => ChangesMerge.joined(own.map((step) => step.edit).toSorted((a, b) => a.at - b.at))

/** The files that these steps would change. */
export const paths = (steps: readonly Step[]): string[] => pathsOf(steps, (own) => net(own).length > 0)

/** Those of them in which an undo would take back what someone else may have done. */
export const doubtful = (steps: readonly Step[]): string[] =>
  pathsOf(steps, (own) => own.some(({ edit, out }) => edit.shell && out) && net(own).length > 0)

/** The edits that an undo, or without `out` an apply, has moved before, and that their files may not agree with. */
export function repeatable(known: readonly Step[], out?: "undo"): Step[] {
  const inside = known.filter(({ edit }) => !edit.out)
  // An undo that has something new to take out is no repeat.
  if (out) return inside.length > 0 ? [] : known.filter(({ edit }) => edit.missed)
  const applied = new Set(inside.filter(({ edit }) => edit.moved).map(({ edit }) => edit.path))
  return inside.filter(({ edit }) => applied.has(edit.path))
}

/** A path that is spelt in another way would keep nothing. */
export function refuseUnknown(steps: readonly Step[], { keep = [] }: Choice): Effect.Effect<void, ChangesError> {
  const known = new Set(steps.map((step) => step.edit.path))
  const unknown = keep.filter((path) => !known.has(path))
  if (unknown.length === 0 || known.size === 0) return Effect.void
  return Effect.fail(
    new ChangesError({
      message: `No file was changed, because "keep" names ${ChangesMove.named(unknown)}, which is not among its changes. Write each path as in its diff: ${ChangesMove.named([...known])}.`,
    }),
  )
}

/** The steps that are left after a choice. It fails if the choice leaves a file undecided. */
export const settle = Effect.fnUntraced(function* (all: readonly Step[], { agreed = [], keep = [] }: Choice) {
  const kept = new Set(keep)
  const steps = all.filter((step) => !kept.has(step.edit.path))
  const large = pathsOf(steps, (own) => net(own).some(({ from, to }) => [from, to].some(ChangesContent.isUnkept)))
  if (large.length > 0)
    return yield* new ChangesError({
      message: `No file was changed, because the change to ${ChangesMove.named(large)} was too large to keep a copy of. Name those files in "keep" to go on without them.`,
    })
  const unseen = doubtful(steps).filter((path) => !agreed.includes(path))
  if (unseen.length > 0)
    return yield* new ChangesError({
      message: `No file was changed. ${ChangesMove.named(unseen)} changed while the subagent's commands ran, so someone else may have changed them. Look at its diff, and then agree to undo them, or name them in "keep".`,
    })
  return steps
})
