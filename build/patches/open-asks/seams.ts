import { call, wrap, type Patch } from "#patcher/seam"
import { graph, traced } from "../anchors"

export const openAsks: Patch = {
  name: "open-asks",
  seams: [
    graph("Our asks say what they do, and a dropped ask gets a reply", "#bridge/open-asks"),
    {
      why: "A browser that connects is sent the open asks of subagents",
      at: traced("EventFeed.make"),
      edit: wrap(call("#clients/replay", "feed")),
    },
  ],
}
