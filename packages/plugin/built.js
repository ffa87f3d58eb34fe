// This folder is the plugin of an installed package. It stands for what `npm run build` writes to dist/plugin, which
// an install cannot hold, and builds that in the user's cache folder if `setup` has not.
import { execFile } from "node:child_process"
import { pathToFileURL } from "node:url"
import { promisify } from "node:util"
import { ensure } from "../../scripts/installed.mjs"

// With this variable opencode is a plain Bun, so the build needs no Node on the service's PATH.
const start = (args) => promisify(execFile)(process.execPath, args, { env: { ...process.env, BUN_BE_BUN: "1" } })

export const [server, tui] = (await ensure("plugin", start)).map((file) => pathToFileURL(file).href)
