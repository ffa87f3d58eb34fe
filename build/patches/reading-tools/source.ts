import type { Source } from "#exporter/source"

export const source: Source = {
  title: "feat(core): add the tools that read subagents",
  modules: ["status", "messages", "context", "timeline", "wait"].map((name) => `#core/tool/supervise/${name}`),
  edits: [],
}
