/** Our own revision, counted apart from upstream's version. Raise it with each release of this project. */
export const revision = 3

/** What `--version` prints. It is build metadata, since a prerelease suffix would read as an older version. */
export function label(version: string) {
  return `${version.split("+")[0]}+supervise.${revision}`
}

/**
 * A service that we share gives its release's plain version, because stock's TUI replaces a service of any other,
 * and so ends the work in it. This header of `/api/info` has our revision.
 */
export const BUILD_HEADER = "x-opencode-supervise"
