import { call, wrap, type Patch } from "#patcher/seam"
import { traced } from "../anchors"

export const subagentPage: Patch = {
  name: "subagent-page",
  seams: [
    {
      why: "The server serves the page in front of its web client",
      at: traced("cli.web-ui.handler"),
      edit: wrap(call("#bridge/subagent-page", "webUI")),
    },
  ],
}
