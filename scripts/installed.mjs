// Where an installed package keeps what it builds. An install runs no script, so each part is built when first needed.
// It is an ES module because opencode loads it too, and its TUI cannot load CommonJS.
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, isAbsolute, join } from "node:path"
import { fileURLToPath } from "node:url"

export const project = dirname(dirname(fileURLToPath(import.meta.url)))
export const run = join(project, "scripts", "run.js")
const cache = join(userCache(), "opencode-supervise")

// One path for every version: an editor's setting stays right, and a new build replaces the old one.
// Two installs of different versions take turns to build them, unless each has an XDG_CACHE_HOME of its own.
export const parts = {
  binary: [join(cache, "bin", process.platform === "win32" ? "opencode.exe" : "opencode")],
  command: [join(cache, "command.mjs")],
  plugin: [join(cache, "plugin", "server.js"), join(cache, "plugin", "tui.js")],
}

function userCache() {
  if (isAbsolute(process.env.XDG_CACHE_HOME ?? "")) return process.env.XDG_CACHE_HOME
  if (process.platform === "darwin") return join(homedir(), "Library", "Caches")
  if (process.platform === "win32") return process.env.LOCALAPPDATA ?? join(homedir(), "AppData", "Local")
  return join(homedir(), ".cache")
}

/** A cheap fingerprint of a part and the package. When it changes, the build decides whether it has work to do. */
function state(part) {
  // An install replaces every file, so one stands for all. A linked checkout, which has a lockfile, is edited in place.
  const edited = existsSync(join(project, "package-lock.json")) ? ["packages", "patches"] : []
  const below = (folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name))
  const sources = [join(project, "package.json"), ...edited.flatMap((folder) => below(join(project, folder)))]
  return [...parts[part], ...sources].map((file) => statSync(file, { throwIfNoEntry: false })?.ctimeMs).join()
}

function isChecked(marker, part) {
  try {
    return readFileSync(marker, "utf8") === state(part)
  } catch {
    return false
  }
}

/** Gives the files of a part. `start` runs a script in a process of its own, which gives its memory back. */
export async function ensure(part, start) {
  const marker = join(cache, `${part}.checked`)
  if (!isChecked(marker, part)) {
    await start([run, "first-use", part, part === "binary" ? parts.binary[0] : cache])
    writeFileSync(marker, state(part))
  }
  return parts[part]
}
