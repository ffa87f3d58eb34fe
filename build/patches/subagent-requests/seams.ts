import { call, wrap, type Patch } from "#patcher/seam"
import { graph, traced } from "../anchors"

const withoutSetting = wrap(call("#bridge/subagent-requests", "withoutSetting"))

export const subagentRequests: Patch = {
  name: "subagent-requests",
  seams: [
    graph("A subagent's requests are fitted to its provider", "#bridge/subagent-requests"),
    {
      why: "No provider of a chat model is sent `subagentToolStreaming`",
      at: traced("ModelResolver.resolveCatalogModel"),
      edit: withoutSetting,
    },
    {
      why: "No provider of an image or decision model is sent `subagentToolStreaming`",
      at: traced("ModelResolver.fromCatalogMedia"),
      edit: withoutSetting,
    },
  ],
}
