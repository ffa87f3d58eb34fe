// Builds the installed command's binary, at the path that is its argument.
import { accessSync, constants, mkdirSync } from "node:fs"
import { dirname } from "node:path"
import { ensureBuild } from "#build/binary"
import { BuildError, messageOf } from "#patcher/error"

const out = process.argv[2] ?? ""
try {
  mkdirSync(dirname(out), { recursive: true })
  accessSync(dirname(out), constants.W_OK)
} catch (error) {
  throw new BuildError(
    `Cannot build in the cache folder: ${messageOf(error)}. Set XDG_CACHE_HOME to a writable folder.`,
  )
}

await ensureBuild({ out, discardDownloads: true, log: (message) => console.error(`opencode-supervise: ${message}`) })
