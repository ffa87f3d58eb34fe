import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { dirname, join } from "node:path"
import spawn from "cross-spawn"
import { BuildError } from "./error"

export interface Packages {
  /** Packages that are installed for this folder are used where they are. */
  readonly project: string
  /** Any other is downloaded into this one, once. */
  readonly cache: string
  readonly log: (message: string) => void
}

/** The folder of an npm package at an exact version, for whichever platform. */
export function packageFolder(name: string, version: string, { project, cache, log }: Packages) {
  const installed = createRequire(join(project, "package.json"))
    .resolve.paths(name)
    ?.map((folder) => join(folder, name))
    .find((folder) => versionAt(folder) === version)
  if (installed) return installed

  const folder = join(cache, "packages", `${name.replace("/", "+")}@${version}`)
  if (versionAt(folder) === version) return folder
  log(`Downloading ${name}@${version}`)
  mkdirSync(dirname(folder), { recursive: true })
  const staging = mkdtempSync(`${folder}.tmp-`)
  try {
    writeFileSync(join(staging, "package.json"), JSON.stringify({ private: true, dependencies: { [name]: version } }))
    // Without --force, npm refuses a package that is for another platform.
    const flags = ["--force", "--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--global=false"]
    const npm = spawn.sync("npm", ["install", "--prefix", staging, ...flags], { cwd: staging, encoding: "utf8" })
    if (npm.status !== 0)
      throw new BuildError(
        `npm could not download ${name}@${version}. Check the network and the registry, then try again.\n` +
          (npm.error?.message ?? npm.stderr.trim()),
      )
    moveUnlessPresent(join(staging, "node_modules", name), folder)
    return folder
  } finally {
    rmSync(staging, { recursive: true, force: true })
  }
}

function moveUnlessPresent(from: string, to: string) {
  try {
    renameSync(from, to)
  } catch (error) {
    if (!existsSync(to)) throw error
  }
}

function versionAt(folder: string): unknown {
  const manifest = join(folder, "package.json")
  return existsSync(manifest) ? JSON.parse(readFileSync(manifest, "utf8")).version : undefined
}
