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
  let after: Record<string, unknown> | undefined = before === value ? undefined : {}
  for (const key in patch) {
    const each = merge(before[key], patch[key]) ?? undefined
    if (each === before[key]) continue
    after ??= { ...before }
    if (each === undefined) delete after[key]
    else after[key] = each
  }
  return after ?? value
}

/** Gives the same object if the patch changes nothing. */
export const apply = <A extends object>(value: A, patch: Of<A>): A => merge(value, patch) as A
