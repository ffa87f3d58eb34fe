import { call, wrap, type Patch } from "#patcher/seam"
import { node } from "../anchors"

// A function makes this node from options. Other nodes depend on the one that it makes from none.
const config = node("Config")
  .up("function")
  .uses()
  .parent()
  .where("withoutArguments()", (use) => use.type === "CallExpression" && use.arguments.length === 0)

export const subagentRequests: Patch = {
  name: "subagent-requests",
  seams: [
    {
      why: "A subagent's requests are fitted to its provider",
      at: node("SessionModelRequest"),
      edit: wrap(
        call("#bridge/subagent-requests", "requestNode", {
          config,
          store: node("SessionStore").up("call"),
        }),
      ),
    },
  ],
}
