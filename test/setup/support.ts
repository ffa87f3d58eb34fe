import { mkdirSync, symlinkSync } from "node:fs"
import { delimiter, dirname, join } from "node:path"
import { project } from "#build/binary"
import { stock } from "#lab/binary"
import { scratch } from "../command"

export const launcher = join(project, "scripts", "opencode-supervise.cjs")
export const plugin = join(project, "packages", "plugin")
export const CONFIG = "~/.config/opencode/opencode.json"

/** The options of a lab on a machine that has stock opencode on its PATH, and has built no binary of ours. */
export function machine() {
  const folder = scratch()
  mkdirSync(join(folder, "bin"))
  symlinkSync(stock(), join(folder, "bin", "opencode"))
  const PATH = [join(folder, "bin"), dirname(process.execPath), process.env.PATH].join(delimiter)
  return { binary: stock(), env: { PATH, XDG_CACHE_HOME: join(folder, "cache") } }
}

/** The lab's `files` for a user whose config names the plugin. */
export const withPlugin = (options = {}, target = plugin) => ({
  [CONFIG]: JSON.stringify({ plugins: [{ package: target, options }] }),
})

/** Runs `opencode-supervise` in the lab's project. */
export const supervise = (lab, ...args) => lab.run(args, { binary: launcher })
