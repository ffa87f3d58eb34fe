import { after, declaration, file, replace, type Source } from "#exporter/source"
import { core, docs, wired } from "../wiring"

export const source: Source = {
  title: "feat(core): track subagent state and announce it over RPC",
  edits: [
    ...wired("subagent-state", "state"),
    {
      why: "With the flag on, our plugins are built in",
      file: core("plugin/internal"),
      change: replace(declaration("list").find("object").having("pre", "post").get("pre"), (call) =>
        call.replace(/\bpre\b/, "[...pre, ...(yield* SubagentWiring.Plugins)]"),
      ),
    },
    {
      why: "A tool input that is being streamed counts as activity",
      file: core("session/runner/publish-llm-event"),
      change: after(
        file.find("if").containing("Tool input delta after end"),
        `ToolInputTap.emit(bus, {
          sessionID: input.sessionID, assistantMessageID: input.assistantMessageID, id: event.id, text: event.text,
        })`,
      ),
    },
    docs(import.meta.url, "tools", "### Subagent"),
  ],
}
