export * as LedgerPatch from "./patch.js"

import { Predicate } from "effect"

/** Changes to a stored object, at any depth. A null removes a field, an undefined leaves it, and an array replaces one. */
export type Of<A> = A extends readonly unknown[]
  ? A
  : A extends object
    ? { readonly [K in keyof A]?: Of<A[K]> | null }
    : A

/** Stands for the changes of both patches. Fields that `first` removed and `second` did not name become unknown. */
export function combine(first: unknown, second: unknown): unknown {
  if (second === undefined) return first
  if (!Predicate.isObject(second)) return second
  const before = Predicate.isObject(first) ? first : {}
  const changed = Object.entries(second).map(([key, value]) => [key, combine(before[key], value)])
  return { ...before, ...Object.fromEntries(changed) }
}

/** Whether `second` changes nothing once `first` has been made. */
export function repeats(first: unknown, second: unknown): boolean {
  if (!Predicate.isObject(second)) return second === undefined || first === second
  return Predicate.isObject(first) && Object.entries(second).every(([key, value]) => repeats(first[key], value))
}
