import { createRequire } from "node:module"
import path from "node:path"
import { fileURLToPath } from "node:url"

const name = process.platform === "win32" ? "opencode.exe" : "opencode"

/** The binary under test: `dist/opencode`, unless `LAB_BINARY` names another or says `stock`. */
export function built() {
  const override = process.env.LAB_BINARY
  if (override === "stock") return stock()
  return override ? path.resolve(override) : fileURLToPath(new URL(`../../../dist/${name}`, import.meta.url))
}

/** The official release that the build starts from. */
export function stock() {
  const platform = process.platform === "win32" ? "windows" : process.platform
  const manifest = createRequire(import.meta.url).resolve(`@opencode/cli-${platform}-${process.arch}/package.json`)
  return path.join(path.dirname(manifest), "bin", name)
}
