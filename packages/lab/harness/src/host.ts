import path from "node:path"
import { project } from "#build/project"
import { merge, type Config } from "./config"

/** With `LAB_HOST=plugin`, the lab runs stock opencode with `dist/plugin` in place of our binary. */
export const onPlugin = () => process.env.LAB_HOST === "plugin"

/** A config as the user of the plugin would write it: our settings are its options. */
export function withPlugin({ experimental, ...config }: Config): Config {
  const { subagent_supervision, subagent_stall_timeout, ...others } = experimental ?? {}
  const options = { ...subagent_supervision, stall_timeout: subagent_stall_timeout }
  const plugins = [{ package: path.join(project, "dist", "plugin"), options }]
  return merge({ plugins }, config, Object.keys(others).length > 0 ? { experimental: others } : {})
}

export const forHost = (config: Config): Config => (onPlugin() ? withPlugin(config) : config)
