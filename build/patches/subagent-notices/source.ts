import type { Source } from "#exporter/source"
import { ownResults } from "../layout"
import { docs, wired } from "../wiring"

export const source: Source = {
  title: "fix(core): report each subagent run once",
  only: ownResults,
  edits: [...wired("subagent-notices", "results"), docs(import.meta.url, "tools", "### Subagent state")],
}
