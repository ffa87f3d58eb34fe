import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  mkdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs"
import { dirname, resolve } from "node:path"
import { inert, print, remark } from "../output"
import { ourEntries, parseConfig, readConfig, type Config } from "./config"
import { COMMAND, type Install } from "./install"
import { append, property, remove, replace } from "./jsonc"
import { findProgram, isTooOld, programAt, rejectsPlugins } from "./program"

const entryOf = (plugin: string, options?: string) =>
  `{ "package": ${JSON.stringify(plugin)}${options ? `, "options": ${options}` : ""} }`

function withEntry({ path, text, root }: Config, entry: string) {
  const list = property(root, "plugins")
  const added = `"plugins": [${entry}]`
  if (!root) return `${text}${/(^|\n)$/.test(text) ? "" : "\n"}{\n  ${added}\n}\n`
  if (!list) return append(text, root, added)
  if (list.type !== "array") throw new Error(`"plugins" in ${path} must be a list, in [ and ]. Correct it.`)
  return append(text, list, entry)
}

/** A project's entry takes the place of the global one, so it needs that one's options, such as limits on spending. */
function globalOptions(install: Install): string | undefined {
  const all = install.configs
    .map(readConfig)
    .flatMap((config) => ourEntries(config).map(({ entry }) => ({ config, entry })))
  const { config, entry } = all.at(-1) ?? {}
  const options = entry?.type === "array" ? entry.children?.[1] : property(entry, "options")
  return options && config?.text.slice(options.offset, options.offset + options.length)
}

/** A list that held nothing else goes too. */
function withoutEntries(config: Config): string {
  const [{ entry } = {}] = ourEntries(config)
  if (!entry?.parent?.parent) return config.text
  const list = entry.parent
  const others =
    config.text.slice(list.offset, entry.offset) +
    config.text.slice(entry.offset + entry.length, list.offset + list.length)
  const text = remove(config.text, /^\[[\s,]*\]$/.test(others) ? entry.parent.parent : entry)
  return withoutEntries(parseConfig(config.path, text))
}

/** Replaces the file in one step. It keeps its permissions, and a link to it stays a link. */
function save(path: string, text: string, byHand: string) {
  const exists = existsSync(path)
  const file = exists ? realpathSync(path) : path
  const next = `${file}.${process.pid}.tmp`
  try {
    mkdirSync(dirname(file), { recursive: true })
    if (exists) accessSync(file, constants.W_OK)
    writeFileSync(next, text, { mode: 0o600 })
    if (exists) chmodSync(next, statSync(file).mode)
    renameSync(next, file)
  } catch (error) {
    if (existsSync(next)) rmSync(next)
    throw new Error(`${path} was not changed: ${error instanceof Error ? error.message : error}\n${byHand}`)
  }
}

async function add(install: Install, configs: readonly Config[]) {
  const first = programAt("opencode")
  const program = findProgram(first)
  if (program && isTooOld(program))
    throw new Error(`The plugin needs opencode 2, and yours is ${program.version}. Upgrade it, and run this again.`)
  if (first && rejectsPlugins(first) && !configs.some((each) => ourEntries(each).length > 0))
    throw new Error(
      `Nothing was changed, because your opencode ${first.version} reads the same config as opencode 2, and would no longer start with "plugins" in it. Upgrade it to 1.18.16 or later, and run this again.`,
    )
  await install.build()

  const config =
    configs.findLast((each) => ourEntries(each).length > 0) ??
    configs.findLast(({ path }) => existsSync(path)) ??
    configs[0]
  if (!config) return
  const { target } = ourEntries(config).at(-1) ?? {}
  const options = target ? undefined : globalOptions(install)
  const entry = entryOf(install.plugin, options)
  const byHand = `To do it yourself, put this in its "plugins" list: ${entry}`
  const text = target ? replace(config.text, target, JSON.stringify(install.plugin)) : withEntry(config, entry)
  if (text !== config.text) save(config.path, text, byHand)

  const done = !target
    ? `Added the plugin to ${config.path}.`
    : text === config.text
      ? `The plugin is already in ${config.path}.`
      : `${config.path} named ${target.value}, and now names this install. Its options are kept.`
  await print([inert(done), `Use opencode as before. To check that it is supervised, run: ${COMMAND} doctor`])
  if (options) remark("It has a copy of your global entry's options, since it takes that entry's place.")
  if (!program) remark("opencode is not on the PATH. The plugin takes effect once opencode 2 runs.")
}

async function takeOut(configs: readonly Config[]) {
  const having = configs.filter((config) => ourEntries(config).length > 0)
  if (having.length === 0)
    return print([`The plugin is not in ${configs.map(({ path }) => path).join(" or ")}. Nothing was changed.`])
  for (const config of having) {
    // An entry may hold the user's settings, which this is the last copy of.
    const entries = ourEntries(config).map(({ entry }) => config.text.slice(entry.offset, entry.offset + entry.length))
    save(config.path, withoutEntries(config), `To do it yourself, delete this from it: ${entries.join(", ")}`)
    await print([`Removed this from ${config.path}:`, ...entries].map(inert))
  }
  await print(["Your sessions stay, and opencode opens them."])
}

export async function setup(install: Install, input: { readonly remove: boolean; readonly config?: string }) {
  if (input.config !== undefined && statSync(resolve(input.config), { throwIfNoEntry: false })?.isDirectory())
    throw new Error("--config takes a file, such as opencode.json, and not a folder.")
  const configs = (input.config === undefined ? install.configs : [resolve(input.config)]).map(readConfig)
  return input.remove ? takeOut(configs) : add(install, configs)
}
