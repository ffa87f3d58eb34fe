import { call, literal, member, property, site, spread, text, wrap, type Patch } from "#patcher/seam"

/** The component of a tool that has none of its own. */
const genericTool = literal("output: ").up("function").up("function").up("function").up("function")

/** The hook that gives the client's store, as the component of the `subagent` tool calls it. */
const useData = literal("Delegating\u2026").up("function").find(member("session")).child("object").definition().callee()

export const tuiSidebar: Patch = {
  name: "tui-sidebar",
  seams: [
    {
      why: "Our plugins of the TUI are built in",
      at: literal("opencode.sidebar.context").up("call").uses().parent(),
      edit: spread(call("#bridge/tui-sidebar", "plugins")),
    },
    {
      why: "An ask of the supervision tools is put in plain words",
      at: text("Call tool ").up("function").containing(literal("doom_loop")),
      edit: wrap(call("#bridge/tui-wording", "ask")),
    },
    {
      why: "A call of a supervision tool is one tidy line",
      at: genericTool.find(property("children")).find(member("tool")).parent(),
      edit: wrap(call("#bridge/tui-wording", "toolLine", { props: site.argument(0).child("object"), useData })),
    },
    {
      why: "opencode's own list does not call a stalled subagent running",
      at: literal("Toggle active subagents").up("function").up("function").find(literal("Running")),
      edit: wrap(call("#bridge/tui-sidebar", "label", { entry: site.up("if").find(member("status")).child("object") })),
    },
  ],
}
