// Builds a part of an installed package: `binary <file>`, `command <folder>` or `plugin <folder>`.
import { accessSync, constants, mkdirSync } from "node:fs"
import { dirname } from "node:path"
import { BuildError, messageOf } from "#patcher/error"

const [part, out = ""] = process.argv.slice(2)
const folder = part === "binary" ? dirname(out) : out
try {
  mkdirSync(folder, { recursive: true })
  accessSync(folder, constants.W_OK)
} catch (error) {
  throw new BuildError(
    `Cannot build in the cache folder: ${messageOf(error)}. Set XDG_CACHE_HOME to a writable folder.`,
  )
}

if (part === "binary") {
  const { ensureBuild } = await import("#build/binary")
  await ensureBuild({ out, discardDownloads: true, log: (message) => console.error(`opencode-supervise: ${message}`) })
} else {
  const { ensureCommand, ensurePlugin } = await import("#build/plugin")
  await (part === "plugin" ? ensurePlugin : ensureCommand)(folder)
}
