import type { Source } from "#exporter/source"
import { around, dependsOn, docs } from "../wiring"

export const source: Source = {
  title: "fix(core): stream a subagent's tool input and replay cut steps safely",
  edits: [
    around("A subagent's requests are fitted to its provider", "session/model-request", "SubagentRequest.layer"),
    dependsOn(
      "That reads the provider's settings, and the source of a fork",
      "session/model-request",
      "Config.node, SessionStore.node",
    ),
    docs(import.meta.url, "tools", "### Supervising subagents"),
  ],
}
