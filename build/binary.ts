import { existsSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { fileURLToPath } from "node:url"
import { build } from "#patcher/build"
import { BuildError } from "#patcher/error"
import { packageFolder } from "#patcher/npm"
import { digest, identity, produce } from "#patcher/output"
import { executableName, parsePlatform, platformName, sameSystem, thisMachine } from "#patcher/platform"
import { readRelease, type Release } from "#patcher/release"
import { label } from "#bridge/stock/version"
import { moduleTables, series, testedReleases } from "./patches/series"
import { notice } from "./licence"

export const project = fileURLToPath(new URL("..", import.meta.url))

const manifest = JSON.parse(readFileSync(join(project, "package.json"), "utf8"))

/** The release that package.json pins. */
export const pinnedRelease: string = manifest.optionalDependencies["@opencode/cli-linux-x64"]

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
  /** Deletes what the build had to download, which is otherwise kept in node_modules/.cache. */
  readonly discardDownloads?: boolean
  /** Reads the official executable. Builds that get the same `Release` from it parse its scripts only once. */
  readonly read?: (path: string) => Release
  readonly log?: (message: string) => void
}

/** The path of an official executable. One that is not installed is downloaded. */
export function stockBinary(version = pinnedRelease, options: Options = {}, source = packages(options)) {
  const platform = platformOf(options)
  const folder = packageFolder(`@opencode/cli-${platformName(platform)}`, version, source)
  return join(folder, "bin", executableName("opencode", platform))
}

/** Builds our executable unless it is up to date, and returns its path. */
export async function ensureBuild(options: Options = {}) {
  const { log } = packages(options)
  const patches = patchesUpTo(options.upto)
  const out = resolve(options.out ?? defaultOutput(options))
  const bytecode = !(options.fast ?? process.env.SUPERVISE_FAST === "1")
  const origin = options.from ? [resolve(options.from), identity(options.from)] : [pinnedRelease]
  const inputs = [digest(project, sources()), origin, platformName(platformOf(options)), patches.length, bytecode]

  await produce(out, JSON.stringify(inputs), log, async (work) => {
    const source = packages(options, options.discardDownloads ? work : undefined)
    const from = options.from ?? stockBinary(pinnedRelease, options, source)
    const release = (options.read ?? readRelease)(from)
    if (existsSync(out) && realpathSync(out) === realpathSync(from))
      throw new BuildError(`${out} is the official binary that the build starts from. Give --out another path.`)
    if (options.target && !sameSystem(release.platform, platformOf(options)))
      throw new BuildError(
        `${from} is for ${platformName(release.platform)}, not ${options.target}. Leave out --target.`,
      )
    vet(release, log)
    const expectedVersion = `opencode v${label(release.version)}`
    const settings = { ...source, work, bytecode, expectedVersion, notice: notice() }
    return build(release, { patches, moduleTables }, settings)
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
  if (!testedReleases.includes(release.version))
    warn(`Warning: opencode ${release.version} is untested. The tested releases are ${testedReleases.join(" and ")}.`)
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

function patchesUpTo(name: string | undefined) {
  // Our first release ended with a patch named `tuning`, so `--upto tuning` still means the whole series.
  if (name === undefined || name === "tuning") return series
  const index = series.findIndex((patch) => patch.name === name)
  if (index >= 0) return series.slice(0, index + 1)
  throw new BuildError(`No patch is named ${name}. The series is: ${series.map((patch) => patch.name).join(", ")}.`)
}

function sources() {
  const runtime = readdirSync(join(project, "runtime")).map((name) => join("runtime", name, "src"))
  return ["package.json", "build", ...runtime]
}
