#!/usr/bin/env node
// The installed command. It runs before every start of opencode, so it loads nothing but Node's own modules, and is
// CommonJS, which Node starts sooner.
const { existsSync, readdirSync, readFileSync, statSync, writeFileSync } = require("node:fs")
const { homedir } = require("node:os")
const { dirname, isAbsolute, join } = require("node:path")
const { runChild } = require("./hand-over.cjs")

const project = dirname(__dirname)
const run = join(project, "scripts", "run.js")
const cache = join(userCache(), "opencode-supervise")
// One path for every version: an editor's setting stays right, and a new build replaces the old one.
// Two installs of different versions take turns to build it, unless each has an XDG_CACHE_HOME of its own.
const binary = join(cache, "bin", process.platform === "win32" ? "opencode.exe" : "opencode")
const marker = join(cache, "checked")

function userCache() {
  if (isAbsolute(process.env.XDG_CACHE_HOME ?? "")) return process.env.XDG_CACHE_HOME
  if (process.platform === "darwin") return join(homedir(), "Library", "Caches")
  if (process.platform === "win32") return process.env.LOCALAPPDATA ?? join(homedir(), "AppData", "Local")
  return join(homedir(), ".cache")
}

/** A cheap fingerprint of the binary and the package. When it changes, the build decides whether it has work to do. */
function state() {
  // An install replaces every file, so one stands for all. A linked checkout, which has a lockfile, is edited in place.
  const edited = existsSync(join(project, "package-lock.json")) ? ["packages", "patches"] : []
  const below = (folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name))
  const files = [binary, join(project, "package.json"), ...edited.flatMap((folder) => below(join(project, folder)))]
  return files.map((file) => statSync(file, { throwIfNoEntry: false })?.ctimeMs).join()
}

function isChecked() {
  try {
    return readFileSync(marker, "utf8") === state()
  } catch {
    return false
  }
}

async function main(args) {
  if (!isChecked()) {
    // In a process of its own, which gives its memory back. Our stdout and stdin belong to opencode.
    await runChild(process.execPath, [run, "first-use", binary], {
      stdio: ["ignore", 2, 2],
    })
    writeFileSync(marker, state())
  }
  if (args[0] === "--binary-path") return console.log(binary)
  if (args[0] === "--check-provider")
    return runChild(process.execPath, [run, "check-provider", "--binary", binary, ...args.slice(1)])
  await runChild(binary, args)
}

void main(process.argv.slice(2))
