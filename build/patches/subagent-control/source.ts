import type { Source } from "#exporter/source"
import { modules } from "../wiring"

export const source: Source = {
  title: "feat(core): add the service that controls subagents",
  modules: modules("control"),
  edits: [],
}
