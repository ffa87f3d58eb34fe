import { SubagentSettings } from "#core/policy/settings"
import { commentsOf } from "./comments"
import { code, table } from "./markdown"

const comment = commentsOf(new URL("../../../supervisor/src/policy/settings.ts", import.meta.url))

function defaultOf(key: string, example: unknown) {
  if (key === "rescue.models") return "None"
  if (key.startsWith("checks.")) return "None"
  return key.startsWith("limits.") ? "Off" : code(JSON.stringify(example))
}

export const settingTable = () =>
  table(
    ["Key", "Default", "What it sets"],
    [...SubagentSettings.SETTINGS].map(([key, [, example]]) => [
      code(key),
      defaultOf(key, example),
      comment(`SETTINGS.${key}`),
    ]),
  )
