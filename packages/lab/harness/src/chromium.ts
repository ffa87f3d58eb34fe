import { spawnSync } from "node:child_process"
import { existsSync } from "node:fs"
import path from "node:path"
import { BuildError } from "#patcher/error"

const names = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"]

function candidates(env: NodeJS.ProcessEnv) {
  const onPath = (env.PATH ?? "").split(path.delimiter).filter(Boolean)
  const windows = [env.PROGRAMFILES, env["PROGRAMFILES(X86)"], env.LOCALAPPDATA].filter((root) => root !== undefined)
  return [
    ...names.flatMap((name) => onPath.map((directory) => path.join(directory, name))),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    ...windows.map((root) => path.join(root, "Google/Chrome/Application/chrome.exe")),
  ]
}

function find(env: NodeJS.ProcessEnv) {
  if (!env.LAB_CHROMIUM) return candidates(env).find((file) => existsSync(file))
  if (existsSync(env.LAB_CHROMIUM)) return path.resolve(env.LAB_CHROMIUM)
  throw new BuildError(`LAB_CHROMIUM is ${env.LAB_CHROMIUM}, which does not exist. Give the browser's full path.`)
}

/** The browser of the tests: `LAB_CHROMIUM`, or else a Chromium or Chrome that is installed. */
export function chromiumPath(env = process.env) {
  const found = find(env)
  if (found) return found
  throw new BuildError(
    "The browser tests need Chromium or Google Chrome, and neither was found. Install one " +
      "(on Debian: sudo apt-get install chromium), or set LAB_CHROMIUM to its full path.",
  )
}

/** Like `chromiumPath`, but root on Debian gets the distribution's package first if there is no browser. */
export function ensureChromium(env = process.env) {
  if (find(env) || process.getuid?.() !== 0) return chromiumPath(env)
  console.error("Installing Chromium for the browser tests")
  const apt = (...args: string[]) =>
    spawnSync("apt-get", args, { stdio: ["ignore", 2, 2], env: { ...env, DEBIAN_FRONTEND: "noninteractive" } })
  apt("update", "-qq")
  // With no font on the machine, text has no size, and so counts as hidden.
  apt("install", "-qq", "--yes", "--no-install-recommends", "chromium", "fonts-dejavu-core")
  return chromiumPath(env)
}
