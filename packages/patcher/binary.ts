import { existsSync, realpathSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { build } from "#patcher/build"
import { BuildError } from "#patcher/error"
import { packageFolder } from "#patcher/npm"
import { identity, produce } from "#patcher/output"
import { executableName, parsePlatform, platformName, sameSystem, thisMachine } from "#patcher/platform"
import { readRelease, type Release } from "#patcher/release"
import { label } from "#bridge/stock/version"
import { moduleTables, series } from "#patches/series"
import { notice } from "./licence"
import { project, sources } from "./project"

export { project }

/** The release that the build starts from, and on which the tests run. */
export const pinnedRelease = "2.2.5"

export interface Options {
  /** An official executable to start from, in place of the pinned release. */
  readonly from?: string
  /** A platform such as `darwin-arm64`, in place of this machine's. */
  readonly target?: string
  readonly out?: string
  /** Leaves out the bytecode: quicker to build, slower to start. */
  readonly fast?: boolean
  /** Deletes what the build had to download, which is otherwise kept in node_modules/.cache. */
  readonly discardDownloads?: boolean
  readonly log?: (message: string) => void
}

/** The path of the pinned release's official executable. One that is not installed is downloaded. */
export function stockBinary(options: Options = {}, source = packages(options)) {
  const platform = platformOf(options)
  const folder = packageFolder(`@opencode/cli-${platformName(platform)}`, pinnedRelease, source)
  return join(folder, "bin", executableName("opencode", platform))
}

/** Builds our executable unless it is up to date, and returns its path. */
export async function ensureBuild(options: Options = {}) {
  const { log } = packages(options)
  const out = resolve(options.out ?? defaultOutput(options))
  const bytecode = !(options.fast ?? process.env.SUPERVISE_FAST === "1")
  const origin = options.from ? [resolve(options.from), identity(options.from)] : [pinnedRelease]
  const inputs = [sources(), origin, platformName(platformOf(options)), bytecode]

  await produce(out, JSON.stringify(inputs), log, async (work) => {
    const source = packages(options, options.discardDownloads ? work : undefined)
    const from = options.from ?? stockBinary(options, source)
    const release = readRelease(from)
    if (existsSync(out) && realpathSync(out) === realpathSync(from))
      throw new BuildError(`${out} is the official binary that the build starts from. Give --out another path.`)
    if (options.target && !sameSystem(release.platform, platformOf(options)))
      throw new BuildError(
        `${from} is for ${platformName(release.platform)}, not ${options.target}. Leave out --target.`,
      )
    vet(release, log)
    const expectedVersion = `opencode v${label(release.version)}`
    const settings = { ...source, work, bytecode, expectedVersion, notice: notice() }
    return build(release, { patches: series, moduleTables }, settings)
  })
  if (!existsSync(`${out}.LICENSE`)) writeFileSync(`${out}.LICENSE`, notice())
  return out
}

/** Refuses a release that cannot work, and warns of one that nobody has tried. */
export function vet(release: Release, warn: (message: string) => void) {
  if (!release.version.startsWith("2."))
    throw new BuildError(`opencode ${release.version} cannot work: the patches are for the core of opencode 2.`)
  if (release.graph.modules.some((module) => module.kind === "script" && module.bytes.includes("+supervise.")))
    throw new BuildError(`This opencode ${release.version} is already patched. Start from an official binary.`)
  if (release.version !== pinnedRelease)
    warn(`Warning: opencode ${release.version} is untested. The tested release is ${pinnedRelease}.`)
}

function platformOf(options: Options) {
  return options.target ? parsePlatform(options.target) : thisMachine()
}

function packages(options: Options, cache = join(project, "node_modules", ".cache", "opencode-supervise")) {
  return { project, cache, log: options.log ?? console.error }
}

// A build for another platform gets that platform in its name, so that dist/opencode always runs on this machine.
function defaultOutput(options: Options) {
  const platform = options.from ? readRelease(options.from).platform : platformOf(options)
  const foreign = options.target ?? (sameSystem(platform, thisMachine()) ? undefined : platformName(platform))
  return join(project, "dist", executableName(foreign ? `opencode-${foreign}` : "opencode", platform))
}
