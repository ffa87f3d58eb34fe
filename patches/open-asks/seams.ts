import { call, wrap, type Patch } from "#patcher/seam"
import { traced } from "../anchors"

export const openAsks: Patch = {
  name: "open-asks",
  seams: [
    {
      why: "A browser that connects is sent the open asks of subagents",
      at: traced("EventFeed.make"),
      edit: wrap(call("#clients/replay", "feed")),
    },
  ],
}
