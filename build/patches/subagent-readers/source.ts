import type { Source } from "#exporter/source"
import { modules } from "../wiring"

export const source: Source = {
  title: "feat(core): read the transcript and timeline of a subagent",
  modules: modules("control/read"),
  edits: [],
}
