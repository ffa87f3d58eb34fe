import { readdirSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { digest } from "#patcher/output"

export const project = fileURLToPath(new URL("../..", import.meta.url))

/** A digest of all of ours that goes into the binary or the plugin. */
export function sources() {
  const clients = readdirSync(join(project, "packages", "clients")).map((name) => join("clients", name))
  const folders = ["api", "supervisor", ...clients].map((name) => join("packages", name, "src"))
  return digest(project, ["package.json", "patches", join("packages", "patcher"), ...folders])
}
