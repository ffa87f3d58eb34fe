// Builds what works with stock opencode: the plugin and the command. It needs neither Bun nor opencode.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import type { Plugin } from "rolldown"
import { produce } from "#patcher/output"
import { forRuntime } from "#patcher/script"
import { pluginNotice } from "./licence"
import { project, sources } from "./project"

const source = (path: string) => join(project, "packages", path)

/** opencode gives a plugin its own copy of these packages, and a second copy would not work with the first. */
const LENT = /^(effect|solid-js|@opencode\/plugin|@opentui\/(core|solid))(\/|$)/

/**
 * Stands for `@opencode/ai` with only what we use. Its modules also build schemas as they load, for a version of Effect
 * that need not be the host's, so it is bundled apart and pruned harder than our own code could be.
 */
const pruned: Plugin = {
  name: "pruned",
  resolveId: { filter: { id: /^@opencode\/ai$/ }, handler: () => "pruned:" },
  load: {
    filter: { id: /^pruned:$/ },
    handler: () =>
      forRuntime(source("patcher/src/not-lent.ts"), {
        external: (id, _, resolved) => !resolved && !id.startsWith(".") && id !== "@opencode/ai",
        treeshake: { moduleSideEffects: false, manualPureFunctions: ["Schema", "SchemaGetter", "messageAt"] },
      }),
  },
}

const forOpencode = (entry: string) =>
  forRuntime(source(entry), { external: LENT, plugins: [pruned], output: { postBanner: `/*! ${pluginNotice()}*/` } })

const lacking = source("clients/cli/src/node/lacking.ts")

const forNode = (entry: string) =>
  forRuntime(source(entry), {
    // jsonc-parser's `main` loads its parts in a way that no bundler follows.
    resolve: { mainFields: ["module", "main"] },
    transform: {
      inject: {
        "Bun.stringWidth": ["fast-string-width", "default"],
        "Map.groupBy": [lacking, "groupBy"],
        "Promise.withResolvers": [lacking, "withResolvers"],
      },
    },
  })

const MANIFEST = {
  name: "opencode-supervise",
  type: "module",
  exports: { "./server": "./server.js", "./tui": "./tui.js" },
}

async function ensureFile(out: string, inputs: string, make: () => Promise<string>) {
  await produce(out, inputs, console.error, async (work) => {
    writeFileSync(join(work, "made"), await make())
    return join(work, "made")
  })
  return out
}

/** Builds the folder that opencode loads, as `plugin` in `folder`, unless it is up to date. Returns its path. */
export async function ensurePlugin(folder = join(project, "dist")) {
  const plugin = join(folder, "plugin")
  const inputs = sources()
  // opencode reloads a plugin when a file of it changes, and looks for the other parts once it has found the server's.
  await ensureFile(join(plugin, "package.json"), inputs, async () => JSON.stringify(MANIFEST, null, 2))
  await ensureFile(join(plugin, "tui.js"), inputs, () => forOpencode("clients/tui/src/index.ts"))
  await ensureFile(join(plugin, "server.js"), inputs, () => forOpencode("supervisor/src/index.ts"))
  return plugin
}

/** The same for the script that Node runs for `setup`, `doctor` and `subagent`. */
export const ensureCommand = (folder = join(project, "dist")) =>
  ensureFile(join(folder, "command.mjs"), sources(), () => forNode("clients/cli/src/node/index.ts"))
