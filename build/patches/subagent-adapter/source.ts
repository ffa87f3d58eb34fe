import type { Source } from "#exporter/source"
import { modules } from "../wiring"

export const source: Source = {
  title: "feat(core): feed the subagent machine from events and jobs",
  modules: modules("adapter/executions", "adapter/jobs"),
  edits: [],
}
