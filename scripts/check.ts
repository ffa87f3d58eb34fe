import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { stockBinary, vet } from "#binary/index"
import { formatReport } from "#patcher/apply"
import { patchRelease } from "#patcher/patch"
import { platformName } from "#patcher/platform"
import { readRelease } from "#patcher/release"
import { moduleTables, series } from "../patches/series"
import { parse, text, typed } from "./arguments"

const usage = `Usage: npm run check -- [official binary] [options]
  --unpack <folder>  also write the release's own scripts there`

const { values, positionals } = parse(usage, { unpack: text }, 1)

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
