import { mkdirSync, symlinkSync } from "node:fs"
import { delimiter, dirname, join } from "node:path"
import { expect, onTestFinished } from "vitest"
import { project } from "#build/binary"
import { stock } from "#lab/binary"
import { run, scratch } from "../command"

export const launcher = join(project, "scripts", "opencode-supervise.cjs")
export const plugin = join(project, "packages", "plugin")
export const CONFIG = "~/.config/opencode/opencode.json"

/** The options of a lab on a machine that has stock opencode on its PATH, and has built no binary of ours. */
export async function machine() {
  const folder = scratch()
  mkdirSync(join(folder, "bin"))
  symlinkSync(stock(), join(folder, "bin", "opencode"))
  const PATH = [join(folder, "bin"), dirname(process.execPath), process.env.PATH].join(delimiter)
  const XDG_CACHE_HOME = join(folder, "cache")
  // This builds the command and the plugin, which on a busy machine would use up the deadline of the first wait.
  const env = { HOME: folder, PATH: folder, XDG_CACHE_HOME }
  expect(await run(process.execPath, [launcher, "setup"], { env })).toMatchObject({ code: 0 })
  return { binary: stock(), env: { PATH, XDG_CACHE_HOME } }
}

/** The lab's `files` for a user whose config names the plugin. */
export const withPlugin = (options = {}, target = plugin) => ({
  [CONFIG]: JSON.stringify({ plugins: [{ package: target, options }] }),
})

/** Runs `opencode-supervise` in the lab's project. */
export const supervise = (lab, ...args) => lab.run(args, { binary: launcher })

/** Starts `subagent open` for this test, and gives the link that it prints. */
export async function servePage(lab, args, overrides) {
  const command = lab.sandbox.spawn(["subagent", "open", ...args], lab.launch(overrides))
  onTestFinished(() => void command.child.kill())
  const [link] = await lab.poll("the link", () => /^http.*(?=\n)/.exec(command.output.stdout))
  return { ...command, link, origin: new URL(link).origin }
}
