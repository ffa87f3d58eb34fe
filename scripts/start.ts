import { delimiter, isAbsolute, relative } from "node:path"
import { ensureBuild, project } from "#build/binary"
import { refuseKeptByNpm, typed } from "./arguments"
import { runChild } from "./hand-over.cjs"

const ADDED_BY_NPM = /^(INIT_CWD|NODE|COLOR|npm_(?!config_).*|npm_config_(loglevel|omit_lockfile_registry_resolved))$/

/** opencode passes its environment on to the agent's shell, which must get the user's tools and npm settings, not ours. */
function leaveNpm() {
  const inProject = (path = "") => isAbsolute(path) && !relative(project, path).startsWith("..")
  for (const [name, value] of Object.entries(process.env))
    if (ADDED_BY_NPM.test(name) || (name.startsWith("npm_config_") && inProject(value))) delete process.env[name]
  // npm puts its own folders at the front of the PATH, and node-gyp-bin is the last of them.
  const folders = (process.env.PATH ?? "").split(delimiter)
  process.env.PATH = folders.slice(folders.findIndex((folder) => folder.endsWith("node-gyp-bin")) + 1).join(delimiter)
}

refuseKeptByNpm(["standalone", "server", "continue", "session", "model"])
const binary = await ensureBuild()
const cwd = typed(".")
leaveNpm()
// opencode takes its directory from PWD, which npm's shell has set to this project.
await runChild(binary, process.argv.slice(2), { cwd, env: { ...process.env, PWD: cwd } })
