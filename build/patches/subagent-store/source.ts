import type { Source } from "#exporter/source"
import { modules } from "../wiring"

export const source: Source = {
  title: "feat(core): record who runs a subagent and how its runs ended",
  modules: modules("store/ledger"),
  edits: [],
}
