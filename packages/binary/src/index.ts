import { readdirSync, readFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { fileURLToPath } from "node:url"
import { build } from "#patcher/build"
import { BuildError } from "#patcher/error"
import { packageFolder } from "#patcher/npm"
import { digest, identity, produce } from "#patcher/output"
import { executableName, parsePlatform, platformName, thisMachine } from "#patcher/platform"
import { readRelease, type Release } from "#patcher/release"
import { label } from "#stock/version"
import { moduleTables, series, testedReleases } from "../../../patches/series"

export const project = fileURLToPath(new URL("../../..", import.meta.url))

/** The release that package.json pins. */
export const pinnedRelease: string = JSON.parse(readFileSync(join(project, "package.json"), "utf8"))
  .optionalDependencies["@opencode/cli-linux-x64"]

export interface Options {
  /** An official executable to start from, in place of the pinned release. */
  readonly from?: string
  /** A platform such as `darwin-arm64`, in place of this machine's. */
  readonly target?: string
  readonly out?: string
  /** The last patch to apply. */
  readonly upto?: string
  /** Leaves out the bytecode: quicker to build, slower to start. */
  readonly fast?: boolean
  /** Where downloaded packages are kept. */
  readonly cache?: string
  readonly log?: (message: string) => void
}

const packages = (options: Options) => ({
  project,
  cache: options.cache ?? join(project, "node_modules", ".cache", "opencode-supervise"),
  log: options.log ?? console.error,
})

/** The path of an official executable. One that is not installed is downloaded. */
export function stockBinary(version = pinnedRelease, options: Options = {}) {
  const platform = options.target ? parsePlatform(options.target) : thisMachine()
  const folder = packageFolder(`@opencode/cli-${platformName(platform)}`, version, packages(options))
  return join(folder, "bin", executableName("opencode", platform))
}

/** Builds our executable unless it is up to date, and returns its path. */
export async function ensureBuild(options: Options = {}) {
  const { log } = packages(options)
  const platform = options.target ? parsePlatform(options.target) : thisMachine()
  const patches = patchesUpTo(options.upto)
  const from = options.from ? resolve(options.from) : stockBinary(pinnedRelease, options)
  const name = executableName(options.target ? `opencode-${options.target}` : "opencode", platform)
  const out = resolve(options.out ?? join(project, "dist", name))
  const bytecode = !(options.fast ?? process.env.SUPERVISE_FAST === "1")
  const inputs = JSON.stringify([digest(project, sources()), from, identity(from), patches.length, bytecode])

  await produce(out, inputs, log, async (work) => {
    const release = readRelease(from)
    vet(release, log)
    const expectedVersion = `opencode v${label(release.version)}`
    return build(release, { patches, moduleTables }, { ...packages(options), work, bytecode, expectedVersion })
  })
  return out
}

/** Refuses a release that cannot work, and warns of one that nobody has tried. */
export function vet(release: Release, warn: (message: string) => void) {
  if (release.version.includes("+supervise"))
    throw new BuildError(`opencode ${release.version} is already patched. Start from an official binary.`)
  if (!testedReleases.includes(release.version))
    warn(`Warning: opencode ${release.version} is untested. The tested releases are ${testedReleases.join(" and ")}.`)
}

function patchesUpTo(name: string | undefined) {
  if (name === undefined) return series
  const index = series.findIndex((patch) => patch.name === name)
  if (index >= 0) return series.slice(0, index + 1)
  throw new BuildError(`No patch is named ${name}. The series is: ${series.map((patch) => patch.name).join(", ")}.`)
}

function sources() {
  const names = readdirSync(join(project, "packages")).filter((name) => !/^(\.|(lab|demo|bench)$)/.test(name))
  return ["package.json", "patches", ...names.map((name) => join("packages", name, "src"))]
}
