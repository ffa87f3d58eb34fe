import { readFileSync } from "node:fs"

/** opencode's copyright line and ours, above one copy of the MIT licence that both use. */
function licence() {
  const ours = readFileSync(new URL("../../LICENSE", import.meta.url), "utf8")
  return ours.replace("Copyright", "Copyright (c) 2025 opencode\nCopyright")
}

export const notice = () =>
  "This is an unofficial build of opencode (https://github.com/anomalyco/opencode), changed by opencode-supervise.\n" +
  "It includes the Bun runtime, whose notices are at https://bun.com/docs/project/license.\n\n" +
  licence()

export const pluginNotice = () =>
  "This is opencode-supervise, an unofficial plugin for opencode. It includes code of opencode, and of npm packages.\n\n" +
  licence()
