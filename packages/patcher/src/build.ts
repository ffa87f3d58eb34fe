import { execFile } from "node:child_process"
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { unsign } from "macho-unsign"
import { formatReport } from "./apply"
import type { Job } from "./compile"
import { BuildError, messageOf } from "./error"
import { packageFolder, type Packages } from "./npm"
import { patchRelease, type Recipe } from "./patch"
import { executableName, platformName, sameSystem, thisMachine, type Platform } from "./platform"
import type { Release } from "./release"
import { unpack } from "./unpack"
import { verify } from "./verify"

const run = promisify(execFile)

export interface Options extends Packages {
  /** An empty folder for the sources and the result. The caller removes it. */
  readonly work: string
  /** Without bytecode the build is quicker, and its result starts more slowly. */
  readonly bytecode: boolean
  /** What the result's `--version` must print. */
  readonly expectedVersion: string
  /** A licence notice, to keep inside the executable. */
  readonly notice: string
}

/** Patches a release and compiles it again. Returns the path of the executable, inside `work`. */
export async function build(release: Release, recipe: Recipe, options: Options) {
  const work = realpathSync(options.work)
  options.log(`Patching opencode ${release.version} for ${platformName(release.platform)}`)
  const job = prepare(release, recipe, { ...options, work })
  writeFileSync(join(work, "job.json"), JSON.stringify(job))

  const machine = thisMachine()
  const compiler = bun(release.bunVersion, machine, options)
  options.log(`Compiling with Bun ${release.bunVersion}`)
  const script = fileURLToPath(new URL("compile.ts", import.meta.url))
  const env = { ...process.env, BUN_OPTIONS: "", BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0" }
  await run(compiler, ["--no-install", script, "job.json"], { cwd: work, env }).catch((error) => {
    throw new BuildError(`Bun could not compile the patched release:\n${messageOf(error)}`)
  })

  if (release.platform.os === "darwin" && release.platform.arch === "x64") removeSignature(job.out)
  verify(release, job.out)
  if (sameSystem(release.platform, machine)) await smokeTest(job.out, options)
  return job.out
}

function prepare(release: Release, recipe: Recipe, options: Options): Job {
  const { edits, modules, reports } = patchRelease(release, recipe)
  const failed = reports.filter((report) => report.failures.length > 0)
  if (failed.length > 0)
    throw new BuildError(
      `The patches do not fit opencode ${release.version}:\n${failed.map(formatReport).join("\n")}\n` +
        "docs/contributing/releases.md says how to repair a seam.",
    )

  const { graph, platform } = release
  const folder = join(options.work, "src")
  return {
    folder,
    project: options.project,
    root: graph.root,
    entries: unpack(graph, edits, folder, options.notice),
    texts: graph.modules.filter((module) => module.kind === "text").map((module) => module.name),
    hostModules: modules,
    execArgv: graph.execArgv,
    flags: graph.flags,
    target: `bun-${platformName(platform)}`,
    runtime: bun(release.bunVersion, platform, options),
    bytecode: options.bytecode,
    out: join(options.work, executableName("opencode", platform)),
  }
}

/** The path of Bun for a platform. One that is not installed is downloaded. */
export function bun(version: string, platform: Platform, packages: Packages) {
  // Bun has one x64 build for each system, which needs no AVX2.
  const name = platformName({ ...platform, baseline: false }).replace("arm64", "aarch64")
  return join(packageFolder(`@oven/bun-${name}`, version, packages), "bin", executableName("bun", platform))
}

// Bun signs an arm64 executable again, but an x64 one keeps the signature of Bun itself, which no longer fits. macOS
// may kill a program whose signature is wrong, and runs an x64 one that has none. Unlike `codesign`, this works on
// every system, and needs no developer tools on a Mac.
function removeSignature(executable: string) {
  const unsigned = unsign(readFileSync(executable))
  if (unsigned) writeFileSync(executable, new Uint8Array(unsigned))
}

async function smokeTest(executable: string, options: Options) {
  const home = join(options.work, "home")
  mkdirSync(home)
  const env = { HOME: home, USERPROFILE: home, SystemRoot: process.env.SystemRoot }
  const output = await run(executable, ["--version"], { cwd: home, env, timeout: 120_000 }).then(
    (result) => result.stdout.trim(),
    messageOf,
  )
  if (output === options.expectedVersion) return
  throw new BuildError(
    `The new binary was discarded. Its --version should print "${options.expectedVersion}", but:\n${output}`,
  )
}
