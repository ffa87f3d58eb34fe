import { Edits, type PatchReport } from "./apply"
import { Bundle } from "./bundle"
import { messageOf } from "./error"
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
  const tables = Object.entries(recipe.moduleTables)
  const failures = tables.flatMap(([why, table]) => {
    try {
      Object.assign(modules, hostModules(why, table, edits))
      return []
    } catch (error) {
      return [{ why, reason: messageOf(error) }]
    }
  })
  const reports: PatchReport[] = [
    { name: "module tables", seams: tables.length, failures },
    ...recipe.patches.map((patch) => edits.apply(patch)),
  ]
  return { edits, modules, reports }
}
