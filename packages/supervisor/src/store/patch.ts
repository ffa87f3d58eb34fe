export * as LedgerPatch from "./patch.js"

import { Predicate } from "effect"

/** Changes to a stored object, at any depth. A null removes a field, an undefined leaves it, and an array replaces one. */
export type Of<A> = A extends readonly unknown[]
  ? A
  : A extends object
    ? { readonly [K in keyof A]?: Of<A[K]> | null }
    : A

function merge(value: unknown, patch: unknown): unknown {
  if (patch === undefined) return value
  if (!Predicate.isObject(patch)) return patch
  const before = Predicate.isObject(value) ? value : {}
  const changed = Object.entries(patch)
    .map(([key, each]) => [key, merge(before[key], each) ?? undefined] as const)
    .filter(([key, each]) => each !== before[key])
  if (changed.length === 0 && before === value) return value
  const after = { ...before, ...Object.fromEntries(changed) }
  return Object.fromEntries(Object.entries(after).filter(([, each]) => each !== undefined))
}

/** Gives the same object if the patch changes nothing. */
export const apply = <A extends object>(value: A, patch: Of<A>): A => merge(value, patch) as A
