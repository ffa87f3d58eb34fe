/** Our own revision, counted apart from upstream's version. Raise it with each release of this project. */
export const revision = 3

// Build metadata, because opencode would take a prerelease suffix for an older version and offer an update for ever.
export function label(version: string) {
  return `${version}+supervise.${revision}`
}
