// Runs scripts/<name>.ts, also in a bare clone: `node scripts/run.js <name> [arguments]`.
// It is plain JavaScript because nothing is installed yet.
import { spawnSync } from "node:child_process"
import { existsSync, readFileSync } from "node:fs"
import { register } from "node:module"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

const project = fileURLToPath(new URL("..", import.meta.url))
const readJson = (...path) => JSON.parse(readFileSync(join(project, ...path), "utf8"))

function installed() {
  const { dependencies, devDependencies } = readJson("package.json")
  // npm writes this file last, so an install that was interrupted has none.
  if (!existsSync(join(project, "node_modules", ".package-lock.json"))) return false
  // A package in both lists has the versions that an install may take in the first, and the checkout's in the second.
  return Object.entries({ ...dependencies, ...devDependencies }).every(
    ([name, version]) =>
      existsSync(join(project, "node_modules", name, "package.json")) &&
      readJson("node_modules", name, "package.json").version === version.replace(/^npm:.*@/, ""),
  )
}

function install() {
  console.error("Installing dependencies")
  const args = [
    "install",
    "--no-save",
    // A --dry-run that was meant for the script reaches npm through the environment.
    "--dry-run=false",
    "--include=dev",
    "--include=optional",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
  ]
  // On Windows npm is a batch file, which only a shell can start.
  const npm = spawnSync("npm", args, { cwd: project, stdio: ["ignore", 2, 2], shell: process.platform === "win32" })
  if (npm.status === 0) return
  console.error(
    `npm install failed${npm.error ? `: ${npm.error.message}` : ""}. Fix that, then run this command again.`,
  )
  process.exit(1)
}

const [name] = process.argv.splice(2, 1)
// An installed package has no lockfile, and npm has already given it what it needs.
if (existsSync(join(project, "package-lock.json")) && !installed()) install()

// Bun runs TypeScript itself. opencode runs this file as Bun when it builds the plugin of an installed package.
if (!process.versions.bun) {
  process.setSourceMapsEnabled(true)
  register("./typescript.js", import.meta.url)
}
const script = new URL(`${name}.ts`, import.meta.url)
process.argv[1] = fileURLToPath(script)
await import(script.href).catch((error) => {
  // These are written for the user, and need no stack trace.
  if (error.name !== "BuildError") throw error
  console.error(error.message)
  process.exit(1)
})
