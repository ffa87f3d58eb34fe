import { call, wrap, type Patch } from "#patcher/seam"
import { traced } from "../anchors"

export const webClient: Patch = {
  name: "web-client",
  seams: [
    {
      why: "The web client loads a script of ours, which words our tools' calls and links to the page",
      at: traced("cli.app-assets.load"),
      edit: wrap(call("#clients/web/assets", "withScript")),
    },
  ],
}
