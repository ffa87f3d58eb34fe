import { attempt, Edits } from "./apply"
import { Bundle } from "./bundle"
import { hostModules, type HostModule } from "./host-modules"
import type { Query } from "./query"
import type { Release } from "./release"
import type { Patch } from "./seam"

export interface Recipe {
  readonly patches: readonly Patch[]
  /** The release's tables of its own packages, by what each is for. */
  readonly moduleTables: Readonly<Record<string, Query>>
}

/** Matches everything against a release, in memory. */
export function patchRelease(release: Release, recipe: Recipe) {
  const edits = new Edits(Bundle.of(release))
  const modules: Record<string, HostModule> = {}
  const tables = Object.entries(recipe.moduleTables).map(([why, table]) => ({ why, table }))
  const reports = [
    attempt("module tables", tables, ({ why, table }) => Object.assign(modules, hostModules(why, table, edits))),
    ...recipe.patches.map((patch) => edits.apply(patch)),
  ]
  return { edits, modules, reports }
}
