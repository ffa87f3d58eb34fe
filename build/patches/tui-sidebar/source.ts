import { append, declaration, prepend, replace, type Source } from "#exporter/source"

const genericTool = declaration("GenericTool")
const session = "packages/tui/src/routes/session/index.tsx"

export const source: Source = {
  title: "feat(tui): show subagents as a live tree",
  edits: [
    {
      why: "The subagent tree is a built-in plugin of the TUI",
      file: "packages/tui/src/plugin/builtins.ts",
      change: append(declaration("builtins").find("array").containing("SidebarContext"), "Subagents"),
      imports: ['import Subagents from "#tui/subagents/plugin"'],
    },
    {
      why: "An ask of the supervision tools is put in plain words",
      file: "packages/tui/src/util/permission.ts",
      change: prepend(
        declaration("permissionPresentation"),
        "const supervision = presentAsk(source)\nif (supervision) return supervision",
      ),
      imports: ['import { presentAsk } from "#tui/subagents/ask"'],
    },
    {
      why: "A tool's line can name a session",
      file: session,
      change: prepend(genericTool, "const data = useData()"),
    },
    {
      why: "A call of a supervision tool is one tidy line",
      file: session,
      change: replace(
        genericTool.find("call").of("genericToolSummary"),
        (summary) => `summarizeCall(props, data.session) ?? ${summary}`,
      ),
      imports: ['import { summarizeCall } from "#tui/subagents/call"'],
    },
    {
      why: "opencode's own list does not call a stalled subagent running",
      file: "packages/tui/src/routes/session/composer/subagents-tab.tsx",
      change: replace(declaration("SubagentsTab").find("if").containing("Running"), (statement) =>
        statement.replace('"Running"', "runningLabel(entry.sessionID)"),
      ),
      imports: ['import { runningLabel } from "#tui/subagents/label"'],
    },
  ],
}
