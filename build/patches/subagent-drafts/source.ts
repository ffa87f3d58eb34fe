import type { Source } from "#exporter/source"
import { modules } from "../wiring"

export const source: Source = {
  title: "feat(core): keep what an unfinished step of a subagent streamed",
  modules: modules("store/draft", "read/salvage"),
  edits: [],
}
