// Builds the installed command's binary: `first-use <binary> <cache folder>`.
import { rmSync } from "node:fs"
import { join } from "node:path"
import { ensureBuild } from "#binary/index"

const [out, cache = ""] = process.argv.slice(2)
// What had to be downloaded is of no use until the next version, which may need other packages.
const downloads = join(cache, `downloads-${process.pid}`)
process.on("exit", () => rmSync(downloads, { recursive: true, force: true }))

await ensureBuild({ out, cache: downloads, log: (message) => console.error(`opencode-supervise: ${message}`) })
