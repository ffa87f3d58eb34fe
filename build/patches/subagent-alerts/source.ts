import type { Source } from "#exporter/source"
import { docs, wired } from "../wiring"

export const source: Source = {
  title: "feat(core): tell a parent when its subagent stalls or loops",
  edits: [...wired("subagent-notices", "alerts"), docs(import.meta.url, "tools", "### Supervising subagents")],
}
