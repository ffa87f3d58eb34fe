import { resolve } from "node:path"
import { parseArgs } from "node:util"
import { stockBinary, vet } from "#binary/index"
import { formatReport } from "#patcher/apply"
import { patchRelease } from "#patcher/patch"
import { platformName } from "#patcher/platform"
import { readRelease } from "#patcher/release"
import { moduleTables, series } from "../patches/series"

const [path] = parseArgs({ allowPositionals: true }).positionals
const release = readRelease(path ? resolve(process.env.INIT_CWD ?? "", path) : stockBinary())
console.log(
  `opencode ${release.version} for ${platformName(release.platform)}, compiled with Bun ${release.bunVersion}`,
)
vet(release, console.error)

const { reports } = patchRelease(release, { patches: series, moduleTables })
reports.forEach((report) => console.log(formatReport(report)))
if (reports.some((report) => report.failures.length > 0)) {
  console.error("docs/releases.md says how to repair a seam.")
  process.exitCode = 1
}
