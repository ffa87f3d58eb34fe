import { call, wrap, type Patch } from "#patcher/seam"
import { node } from "../anchors"

export const subagentNotices: Patch = {
  name: "subagent-notices",
  seams: [
    {
      why: "Each result and each stall is reported",
      at: node("Session"),
      edit: wrap(call("#bridge/subagent-notices", "sessionNode")),
    },
    {
      why: "A subagent's job belongs to one run",
      at: node("SubagentJob"),
      edit: wrap(call("#bridge/subagent-notices", "subagentJobNode")),
    },
    {
      why: "So does the job of a subagent that a restart resumes",
      at: node("SessionRestart"),
      edit: wrap(call("#bridge/subagent-notices", "restartNode")),
    },
    {
      why: "A run outlasts a child that was moved to the background",
      at: node("SessionRunner"),
      edit: wrap(call("#bridge/subagent-notices", "runnerNode", { sessionNode: node("Session").up("call") })),
    },
  ],
}
