import path from "node:path"
import { project } from "#build/project"
import { merge, type Config } from "./config"
import type { Sandbox } from "./sandbox"
import type { Server } from "./server"

/** With `LAB_HOST=plugin`, the lab runs stock opencode with `dist/plugin` in place of our binary. */
export const onPlugin = () => process.env.LAB_HOST === "plugin"

export const pluginFolder = path.join(project, "dist", "plugin")

/** What only our binary can do, by the name that a test gives to `needs`. docs/stock.md has each that a test names. */
export const POWERS = {
  config:
    "A plugin cannot read the config. It has only its options, so it does not see `subagentToolStreaming` or `tool_output`, and it gives a subagent the tools once that has a child. `-opencode.tool.supervise` turns off all of it.",
  deletion:
    "When you delete a session in opencode itself, the worktrees of its subagents stay, even those with nothing to apply.",
  fork: "A fork is a new subagent whose prompt quotes the history of its source, so the provider has no cached copy of that.",
  history:
    "The tools, the page and a fork read a subagent only from its last compaction on, and not at all if one of those messages is damaged. opencode still has the rest.",
  inbox:
    "A message that waits for a subagent cannot be withdrawn, and a cancel leaves it there. The subagent reads it if it is continued.",
  runs: "A rescue ends opencode's run and starts another, which its own clients show. The parent still gets one result.",
  shells:
    "A cancel ends a subagent's background command only on Linux. opencode then wakes the subagent for a moment, so its last outcome is `interrupted`.",
} as const

function optionsOf({ experimental }: Config): Config {
  const { subagent_supervision, subagent_stall_timeout: stall_timeout } = experimental ?? {}
  return { ...subagent_supervision, ...(stall_timeout !== undefined && { stall_timeout }) }
}

/** A config file's entry for the plugin. Its options are our settings in these configs, of which the last wins. */
export const pluginEntry = (...configs: Config[]): Config => ({
  plugins: [{ package: pluginFolder, options: merge(...configs.map(optionsOf)) }],
})

/** A config without our settings, which stock does not know. */
export function withoutSettings({ experimental, ...config }: Config): Config {
  const { subagent_supervision: _, subagent_stall_timeout: __, ...others } = experimental ?? {}
  return Object.keys(others).length > 0 ? { ...config, experimental: others } : config
}

// The lab's own config is in the environment, where an entry would replace a project's. So the entry has a file.
const ENTRY = "~/.config/opencode/opencode.jsonc"

const globalConfig = (sandbox: Sandbox): Config => JSON.parse(sandbox.read("~/.config/opencode/opencode.json") ?? "{}")

/** Names the plugin in the sandbox's global config, with the settings of the lab's config. Gives the rest of that. */
export function install(sandbox: Sandbox, config: Config): Config {
  sandbox.write(ENTRY, JSON.stringify(pluginEntry(globalConfig(sandbox), config)))
  return withoutSettings(config)
}

export function uninstall(sandbox: Sandbox, config: Config): Config {
  if (sandbox.read(ENTRY)) sandbox.write(ENTRY, "{}")
  return config
}

/** A project's config as the user of this host would write it. The plugin's options there replace the global ones. */
export function projectConfig(sandbox: Sandbox, own: Config, labs: Config): string {
  const config = onPlugin() ? merge(pluginEntry(globalConfig(sandbox), own, labs), withoutSettings(own)) : own
  return JSON.stringify(config)
}

/** Stock loads a plugin only when a project is opened. So the lab opens its own, as the client that starts a server does. */
export async function opened(server: Server) {
  if (onPlugin()) await server.http.get("/plugin")
  return server
}
