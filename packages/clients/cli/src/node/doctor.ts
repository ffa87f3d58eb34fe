import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import type { ConfigEntry, PluginInfo } from "@opencode/client/promise"
import { Predicate } from "effect"
import { plain } from "#view/text"
import type { Context } from "../context"
import type { Endpoint } from "../endpoint"
import { answer, columns, isUnavailable, paint } from "../output"
import { isOurs, ourEntries, readConfig } from "./config"
import { COMMAND, type Install } from "./install"
import { property } from "./jsonc"

type Document = Extract<ConfigEntry, { type: "document" }>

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

const flatten = (value: unknown, key: string): Array<{ key: string; value: unknown }> =>
  Predicate.isObject(value)
    ? Object.entries(value).flatMap(([name, inner]) => flatten(inner, key ? `${key}.${name}` : name))
    : [{ key, value }]

/** What the user has set, the nearest file winning. */
function settingsOf(documents: readonly Document[], directory: string) {
  const from = (path: string | undefined, block: unknown) =>
    flatten(block ?? {}, "").map((setting) => ({ ...setting, source: path ?? "the environment" }))
  const experimental = documents.flatMap(({ path, info }) => {
    const { subagent_supervision, subagent_stall_timeout }: Record<string, unknown> = info.experimental ?? {}
    return from(path, { ...Object(subagent_supervision), stall_timeout: subagent_stall_timeout })
  })
  // opencode gives a plugin the options of its last entry alone.
  const options = documents.flatMap(({ path, info }) =>
    (info.plugins ?? [])
      .map((entry) => (typeof entry === "string" ? { package: entry, options: undefined } : entry))
      .filter((entry) => isOurs(entry.package, path ? dirname(path) : directory))
      .map((entry) => from(path, entry.options)),
  )
  const set = [...experimental, ...(options.at(-1) ?? [])].filter(
    ({ key, value }) => value !== undefined && !key.startsWith("$"),
  )
  return [...new Map(set.map((setting) => [setting.key, setting])).values()]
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
  const failures = ours.flatMap((plugin) =>
    plugin.state.status === "failed"
      ? `The plugin at ${targetOf(plugin)} failed: ${plugin.state.error}. Search opencode's log for ${plugin.state.ref ?? "its path"}.`
      : [],
  )
  const files = configFiles(install, directory).flatMap((path) => fileProblems(path, { builtIn }))
  const missing =
    !trees && failures.length === 0
      ? [`Nothing supervises subagents here. To add the plugin, run: ${COMMAND} setup`]
      : []
  return {
    version: info.version,
    supervisor: !trees ? null : builtIn ? "binary" : "plugin",
    plugin: active && targetOf(active),
    settings: settingsOf(
      entries.filter((entry) => entry.type === "document"),
      directory,
    ),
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
    lines.map((line, index) => [index === 0 ? paint("title", title) : "", plain(line)])
  await answer(
    input.format,
    { directory: context.directory, url: endpoint.url, private: context.owned, ...found },
    () =>
      columns([
        ...rows("Folder", [context.directory]),
        ...rows("Server", [`opencode ${version}, ${server}`]),
        ...rows("Supervisor", [supervisor ? supervisors[supervisor === "binary" ? "binary" : "plugin"] : "none"]),
        ...rows("Settings", [
          ...settings.map(({ key, value, source }) => `${key} is ${JSON.stringify(value)}, from ${source}`),
          settings.length > 0 ? "the rest have their defaults" : "the defaults",
        ]),
        ...rows("Problems", problems.length > 0 ? problems : ["none"]),
      ]),
  )
  if (problems.length > 0) process.exitCode = 1
}
