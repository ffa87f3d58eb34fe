import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import type { ConfigEntry, PluginInfo } from "@opencode/client/promise"
import type { Context } from "../context"
import type { Endpoint } from "../endpoint"
import { answer, columns, inert, isUnavailable, paint } from "../output"
import { isOurs, ourEntries, readConfig } from "./config"
import { COMMAND, type Install } from "./install"
import { property } from "./jsonc"
import { settingsInForce, shown } from "./settings"

const targetOf = ({ source }: PluginInfo) =>
  source.type === "local" ? source.path : source.type === "package" ? source.target : undefined

const upFrom = (folder: string): string[] => [folder, ...(dirname(folder) === folder ? [] : upFrom(dirname(folder)))]

/** A server does not list the files that it skipped, so they are looked for here. */
function configFiles(install: Install, directory: string) {
  const folders = upFrom(directory).flatMap((folder) => [folder, join(folder, ".opencode")])
  const project = folders.flatMap((folder) => [join(folder, "opencode.json"), join(folder, "opencode.jsonc")])
  return [...new Set([...install.configs, ...project])].filter((path) => existsSync(path))
}

function fileProblems(path: string, server: { builtIn: boolean }) {
  try {
    const config = readConfig(path)
    const gone = ourEntries(config)
      .map(({ target }) => String(target.value))
      .filter((target) => /^(\/|\w:[\\/])/.test(target) && !existsSync(target))
    const dropped = ["subagent_supervision", "subagent_stall_timeout"].filter(
      (key) => !server.builtIn && property(property(config.root, "experimental"), key),
    )
    return [
      ...gone.map(
        (target) =>
          `${path} names ${target}, which does not exist. To correct it, run: ${COMMAND} setup --config "${path}"`,
      ),
      ...dropped.map(
        (key) => `Stock opencode drops experimental.${key} in ${path}. Move it to the plugin's "options".`,
      ),
    ]
  } catch (error) {
    return [error instanceof Error ? error.message : String(error)]
  }
}

/** The entries of `plugins` that turn the supervisor off. */
const OFF = ["-*", "-opencode.*", "-opencode.tool.*", "-opencode.tool.supervise"]

function whyNone(entries: readonly ConfigEntry[]) {
  const [off] = entries.flatMap((entry) =>
    entry.type === "document"
      ? OFF.filter((each) => entry.info.plugins?.includes(each)).map(
          (each) => `"${each}" in ${entry.path ?? "the config"}`,
        )
      : [],
  )
  return off
    ? `${off} turns off the supervisor's plugin. Take it out of "plugins".`
    : `Nothing supervises subagents here. To add the plugin, run: ${COMMAND} setup`
}

async function examine(install: Install, { client, rpc, here, directory }: Context) {
  // The server answers this once its plugins are loaded, and lists them without waiting for that.
  const trees = await rpc.trees({}, here).catch((error) => (isUnavailable(error) ? undefined : Promise.reject(error)))
  const location = { location: here.location }
  const [info, plugins, entries] = await Promise.all([
    client.server.info(),
    client.plugin.list(location),
    client.config.get(location),
  ])
  const builtIn = plugins.data.some(({ source, id }) => source.type === "builtin" && id?.includes("supervise"))
  const ours = plugins.data.filter((plugin) => isOurs(targetOf(plugin) ?? ".", "/"))
  const active = ours.find(({ state }) => state.status === "active")
  const files = configFiles(install, directory).flatMap((path) => fileProblems(path, { builtIn }))
  const failures = ours.flatMap((plugin) => {
    const target = targetOf(plugin) ?? ""
    // A folder that is gone is reported with the file that names it, if that gives its whole path.
    if (plugin.state.status !== "failed" || files.some((problem) => problem.includes(` names ${target}`))) return []
    if (plugin.source.type === "local" && !existsSync(target))
      return `The plugin at ${target} does not exist. Install it there, or correct that entry of "plugins".`
    return `The plugin at ${target} failed: ${plugin.state.error}. Search opencode's log for ${plugin.state.ref ?? "its path"}.`
  })
  const missing = !trees && ours.every(({ state }) => state.status === "active") ? [whyNone(entries)] : []
  return {
    version: info.version,
    supervisor: trees ? (builtIn ? ("binary" as const) : ("plugin" as const)) : null,
    plugin: active && targetOf(active),
    settings: trees ? settingsInForce(entries, directory, builtIn) : [],
    problems: [
      ...new Set([...files, ...failures, ...missing, ...(trees?.problems ?? []).map(({ message }) => message)]),
    ],
  }
}

/** Says what serves and supervises this folder, with which settings, and what is wrong. It exits with 1 if anything is. */
export async function doctor(install: Install, context: Context, input: { format: string }, endpoint: Endpoint) {
  const found = await examine(install, context)
  const { version, supervisor, plugin, settings, problems } = found
  const server = context.owned ? "a private server for this check" : `at ${endpoint.url}`
  const supervisors = { binary: "built into our binary", plugin: `the plugin${plugin ? ` at ${plugin}` : ""}` }
  const rows = (title: string, lines: readonly string[]) =>
    lines.map((line, index) => [index === 0 ? paint("title", title) : "", inert(line)])
  await answer(
    input.format,
    { directory: context.directory, url: endpoint.url, private: context.owned, ...found },
    () =>
      columns([
        ...rows("Folder", [context.directory]),
        ...rows("Server", [`opencode ${version}, ${server}`]),
        ...rows("Supervisor", [supervisor ? supervisors[supervisor] : "none"]),
        ...rows("Settings", columns(settings.map((each) => [each.key, shown(each), each.source ?? ""]))),
        ...rows("Problems", problems.length > 0 ? problems : ["none"]),
      ]),
  )
  if (problems.length > 0) process.exitCode = 1
}
