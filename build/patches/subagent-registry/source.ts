import type { Source } from "#exporter/source"
import { modules } from "../wiring"

export const source: Source = {
  title: "feat(core): keep the live state of subagents",
  modules: modules("run/registry"),
  edits: [],
}
