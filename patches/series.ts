import { literal, property, type Patch } from "#patcher/seam"
import { childFork } from "./child-fork/seams"
import { layerGraph } from "./layer-graph/seams"
import { miniTurn } from "./mini-turn/seams"
import { openAsks } from "./open-asks/seams"
import { pluginSession } from "./plugin-session/seams"
import { serverPlugins } from "./server-plugins/seams"
import { sessionStatus } from "./session-status/seams"
import { settings } from "./settings/seams"
import { subagentCommand } from "./subagent-command/seams"
import { subagentNotices } from "./subagent-notices/seams"
import { subagentPage } from "./subagent-page/seams"
import { subagentRequests } from "./subagent-requests/seams"
import { tuiSidebar } from "./tui-sidebar/seams"
import { unofficialBuild } from "./unofficial-build/seams"

/** The patches of the binary, in order. pull-requests.ts lists what of them goes upstream. */
export const series: readonly Patch[] = [
  unofficialBuild,
  layerGraph,
  pluginSession,
  childFork,
  sessionStatus,
  serverPlugins,
  settings,
  subagentNotices,
  subagentRequests,
  tuiSidebar,
  subagentCommand,
  miniTurn,
  subagentPage,
  openAsks,
]

/** Where a release lists the packages that it lends to plugins. Our imports of those get the release's own copy. */
export const moduleTables = {
  "effect and @opencode/plugin": property("effect/Effect").up("object"),
  "solid-js and @opentui/solid": property("solid-js/store").up("object"),
  "@opentui/core": property("preserveKey").up("object").get("core").definition().child("right"),
  "@opencode/ai#isContextOverflow": literal("model_context_window_exceeded")
    .up("function")
    .find("call")
    .callee()
    .definition()
    .where("that knows an error with no body", (node) => JSON.stringify(node).includes("no body"))
    .up("variable")
    .child("id"),
}
