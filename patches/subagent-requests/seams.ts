import { call, wrap, type Patch } from "#patcher/seam"
import { traced } from "../anchors"

const withoutSetting = wrap(call("#bridge/subagent-requests", "withoutSetting"))

export const subagentRequests: Patch = {
  name: "subagent-requests",
  seams: [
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
