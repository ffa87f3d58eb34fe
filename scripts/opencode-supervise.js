#!/usr/bin/env node
// The installed command. It runs before every start of opencode, so it loads nothing but Node's own modules.
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { homedir } from "node:os"
import { isAbsolute, join } from "node:path"
import { fileURLToPath } from "node:url"
import { runChild } from "./hand-over.js"

const project = fileURLToPath(new URL("..", import.meta.url))
const cache = join(userCache(), "opencode-supervise")
// One path for every version: an editor's setting stays right, and a new build replaces the old one.
const binary = join(cache, "bin", process.platform === "win32" ? "opencode.exe" : "opencode")
const marker = join(cache, "checked")

function userCache() {
  if (isAbsolute(process.env.XDG_CACHE_HOME ?? "")) return process.env.XDG_CACHE_HOME
  if (process.platform === "darwin") return join(homedir(), "Library", "Caches")
  if (process.platform === "win32") return process.env.LOCALAPPDATA ?? join(homedir(), "AppData", "Local")
  return join(homedir(), ".cache")
}

/** Changes with the binary or the package. Whether that calls for a new build is for the build to say. */
function state() {
  const below = (folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name))
  const files = [
    binary,
    join(project, "package.json"),
    ...below(join(project, "packages")),
    ...below(join(project, "patches")),
  ]
  return files.map((file) => statSync(file, { throwIfNoEntry: false })?.ctimeMs).join()
}

function isChecked() {
  try {
    return readFileSync(marker, "utf8") === state()
  } catch {
    return false
  }
}

if (!isChecked()) {
  // In a process of its own, which gives its memory back. Our stdout and stdin belong to opencode.
  await runChild(process.execPath, [join(project, "scripts", "run.js"), "first-use", binary], {
    stdio: ["ignore", 2, 2],
  })
  writeFileSync(marker, state())
}

const args = process.argv.slice(2)
if (args[0] === "--binary-path") console.log(binary)
else await runChild(binary, args)
