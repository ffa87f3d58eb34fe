import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { parseArgs } from "node:util"
import { stockBinary, vet } from "#binary/index"
import { formatReport } from "#patcher/apply"
import { BuildError } from "#patcher/error"
import { patchRelease } from "#patcher/patch"
import { platformName } from "#patcher/platform"
import { readRelease } from "#patcher/release"
import { moduleTables, series } from "../patches/series"

const { values, positionals } = parseArgs({ allowPositionals: true, options: { unpack: { type: "string" } } })
if (positionals.length > 1) throw new BuildError("Usage: npm run check -- [official binary] [--unpack <folder>]")
const typed = (path: string) => resolve(process.env.INIT_CWD ?? "", path)

const release = readRelease(positionals[0] ? typed(positionals[0]) : stockBinary())
console.log(
  `opencode ${release.version} for ${platformName(release.platform)}, compiled with Bun ${release.bunVersion}`,
)
vet(release, console.error)

const { reports, edits } = patchRelease(release, { patches: series, moduleTables })
reports.forEach((report) => console.log(formatReport(report)))

if (values.unpack) {
  for (const chunk of edits.bundle.chunks.values()) {
    const file = join(typed(values.unpack), chunk.name)
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, chunk.source)
  }
  console.log(`The release's own scripts are in ${typed(values.unpack)}. They are upstream's code: do not commit them.`)
}

if (reports.some((report) => report.failures.length > 0)) {
  console.error("docs/releases.md says how to repair a seam.")
  process.exitCode = 1
}
