import fs from "node:fs"
import path from "node:path"
import { fileURLToPath, pathToFileURL } from "node:url"
import spawn from "cross-spawn"
import type { Config } from "./config"

export const SLIM = { name: "oh-my-opencode-slim", version: "2.2.24" }

/**
 * The lab's `files` that load the orchestration plugin oh-my-opencode-slim, with `settings` of its own.
 * Its remote MCP servers are off, and a `file://` entry in a config file keeps it from looking for updates.
 */
export async function slimFiles(settings: Config = {}) {
  const entry = pathToFileURL(path.join(unpacked(), "dist/server")).href
  return {
    "~/.config/opencode/opencode.json": JSON.stringify({ plugins: [entry] }),
    [`~/.config/opencode/${SLIM.name}.json`]: JSON.stringify({
      autoUpdate: false,
      disabled_mcps: ["context7", "gh_grep"],
      ...settings,
    }),
  }
}

// Not a devDependency: its server half is one bundle, and its dependencies would slow every first install.
function unpacked() {
  const cache = fileURLToPath(new URL("../../../../node_modules/.cache", import.meta.url))
  const directory = path.join(cache, `${SLIM.name}-${SLIM.version}`)
  if (fs.existsSync(directory)) return directory
  fs.mkdirSync(cache, { recursive: true })
  const staging = fs.mkdtempSync(path.join(cache, "unpack-"))
  const run = (command: string, ...args: string[]) => {
    const { status, error, stderr } = spawn.sync(command, args, { cwd: staging, encoding: "utf8" })
    if (status !== 0) throw new Error(`${command} ${args.join(" ")} failed: ${error?.message ?? stderr}`)
  }
  try {
    run("npm", "pack", `${SLIM.name}@${SLIM.version}`, "--prefer-offline", "--pack-destination", staging)
    run("tar", "-xzf", `${SLIM.name}-${SLIM.version}.tgz`)
    if (!fs.existsSync(directory)) fs.renameSync(path.join(staging, "package"), directory)
    return directory
  } finally {
    fs.rmSync(staging, { recursive: true, force: true })
  }
}
