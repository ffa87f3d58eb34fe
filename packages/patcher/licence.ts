import { readFileSync } from "node:fs"

/** opencode's copyright line and ours, above one copy of the MIT licence that both use. */
export function notice() {
  const ours = readFileSync(new URL("../../LICENSE", import.meta.url), "utf8")
  return (
    "This is an unofficial build of opencode (https://github.com/anomalyco/opencode), changed by opencode-supervise.\n" +
    "It includes the Bun runtime, whose notices are at https://bun.com/docs/project/license.\n\n" +
    ours.replace("Copyright", "Copyright (c) 2025 opencode\nCopyright")
  )
}
