import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { stockBinary, vet } from "#build/binary"
import { formatReport } from "#patcher/apply"
import { BuildError, messageOf } from "#patcher/error"
import { patchRelease } from "#patcher/patch"
import { platformName } from "#patcher/platform"
import { readRelease } from "#patcher/release"
import { moduleTables, series } from "#patches/series"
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

function writeScripts(folder: string) {
  try {
    for (const chunk of edits.bundle.chunks.values()) {
      mkdirSync(dirname(join(folder, chunk.name)), { recursive: true })
      writeFileSync(join(folder, chunk.name), chunk.source)
    }
  } catch (error) {
    throw new BuildError(`Cannot write in ${folder}: ${messageOf(error)}. Give --unpack another folder.`)
  }
  console.log(`The release's own scripts are in ${folder}. They are upstream's code: do not commit them.`)
}

if (values.unpack) writeScripts(typed(values.unpack))

if (reports.some((report) => report.failures.length > 0)) {
  console.error("docs/contributing/releases.md says how to repair a seam.")
  process.exitCode = 1
}
