import { append, replace, type Source } from "#exporter/source"
import { core, docs, node } from "../wiring"

export const source: Source = {
  title: "fix(core): stream a subagent's tool input and replay cut steps safely",
  edits: [
    {
      why: "A subagent's requests are fitted to its provider",
      file: core("session/model-request"),
      change: replace(
        node.get("layer"),
        (layer) => `Layer.provide(Layer.suspend(() => SubagentRequest.layer), ${layer})`,
      ),
    },
    {
      why: "That reads the provider's settings, and the source of a fork",
      file: core("session/model-request"),
      change: append(node.get("deps"), "Config.node, SessionStore.node"),
    },
    docs(import.meta.url, "tools", "### Subagent results"),
  ],
}
