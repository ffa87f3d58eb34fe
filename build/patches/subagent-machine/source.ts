import type { Source } from "#exporter/source"
import { modules } from "../wiring"

export const source: Source = {
  title: "feat(core): add the state machine of a subagent run",
  modules: modules("run/machine"),
  edits: [],
}
