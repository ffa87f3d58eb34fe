import { randomUUID } from "node:crypto"
import { join } from "node:path"
import { stock } from "#lab/binary"
import { pluginEntry, pluginFolder } from "#lab/host"

/** The options of a lab that runs stock opencode, where only the projects made below have the plugin. */
export const bare = { binary: stock() }

function rootIn(lab, file, text) {
  const directory = randomUUID().slice(0, 8)
  lab.sandbox.write(`${directory}/${file}`, text)
  return lab.root({ location: { directory: lab.sandbox.path(directory) } })
}

const naming = (options) => JSON.stringify(pluginEntry({ experimental: { subagent_supervision: options } }))

/** A root in a new project whose config names the plugin with these options. */
export const supervised = (lab, options = {}) => rootIn(lab, "opencode.json", naming(options))

/** Changes the options in a root's project. opencode then loads the plugin anew, before that project's next step. */
export async function setOptions(lab, root, options) {
  const { directory } = (await root.info()).location
  const since = lab.events.mark()
  lab.sandbox.write(`${directory}/opencode.json`, naming(options))
  await lab.events.until((event) => event.type === "config.updated" && event.location?.directory === directory, {
    since,
  })
}

/** A root in a new project that loads the plugin through another, whose `change` is the source of a function of `ctx`. */
export const wrapped = (lab, change, options = {}) =>
  rootIn(
    lab,
    ".opencode/plugins/wrapper.js",
    `import { Effect, Schema, Stream } from "effect"
    import plugin from ${JSON.stringify(join(pluginFolder, "server.js"))}
    export default {
      id: plugin.id,
      effect: Effect.fnUntraced(function* (given) {
        const ctx = { ...given, options: ${JSON.stringify(options)} }
        yield* (${change})(ctx) ?? Effect.void
        yield* plugin.effect(ctx)
      }),
    }`,
  )

/** Calls the RPC in a root's own project. */
export async function rpc(lab, root, method, input) {
  const { directory } = (await root.info()).location
  const url = `/rpc/subagent/${method}?location[directory]=${encodeURIComponent(directory)}`
  return (await lab.http.post(url, { input })).output
}

/** Every notice in a root, once its tree is idle. */
export async function results(lab, root) {
  const idle = async () => (await rpc(lab, root, "snapshot", { sessionID: root.id })).tree.state === "idle"
  await lab.until("the tree to rest", idle)
  return root.notices()
}
