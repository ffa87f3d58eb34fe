import { append, declaration, type Source } from "#exporter/source"
import { core, docs, flag } from "../edits"

export const source: Source = {
  title: "feat(core): add tools to read, fork and stop subagents",
  needs: ["plugin-session", "child-fork"],
  files: new URL("files", import.meta.url),
  edits: [
    flag("subagent_tools", "Give agents tools to check, read, fork, cancel and remove their own subagents."),
    {
      why: "The tools are built in",
      file: core("plugin/internal"),
      change: append(declaration("post").find("array"), "SubagentControlTools.Plugin"),
    },
    docs(import.meta.url, "### Sessions"),
  ],
}
