#!/usr/bin/env node
// The installed command. It runs before every start of our binary, so it loads nothing but Node's own modules, and is
// CommonJS, which Node starts sooner.
const { existsSync, readFileSync } = require("node:fs")
const { homedir } = require("node:os")
const { join } = require("node:path")
const { pathToFileURL } = require("node:url")
const { runChild } = require("./hand-over.cjs")
const { ensure, parts, project, run } = require("./installed.mjs")

const plugin = join(project, "packages", "plugin")
const configFolder =
  process.env.OPENCODE_CONFIG_DIR || join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode")
const configs = [join(configFolder, "opencode.json"), join(configFolder, "opencode.jsonc")]

// Our stdout and stdin belong to the command that follows.
const built = (part) => ensure(part, (args) => runChild(process.execPath, args, { stdio: ["ignore", 2, 2] }))

function namesPlugin(config) {
  try {
    return readFileSync(config, "utf8").includes(JSON.stringify(plugin))
  } catch {
    return false
  }
}

/** Whoever has built the binary and has not run `setup` works with the binary, which has `subagent` and a help too. */
const usesBinary = () => existsSync(parts.binary[0]) && !configs.some(namesPlugin)

async function runCommand() {
  const [script] = await built("command")
  const { version } = JSON.parse(readFileSync(join(project, "package.json"), "utf8"))
  const binary = usesBinary() ? parts.binary[0] : undefined
  const install = { version, plugin, configs, binary, built: existsSync(parts.binary[0]) ? parts.binary[0] : undefined }
  ;(await import(pathToFileURL(script).href)).run({ ...install, build: () => built("plugin") })
}

async function main(args) {
  if (["setup", "doctor"].includes(args[0])) return runCommand()
  if (["subagent", "--help", "-h"].includes(args[0]) && !usesBinary()) return runCommand()
  const [binary] = await built("binary")
  if (args[0] === "--binary-path") return console.log(binary)
  if (args[0] === "--check-provider")
    return runChild(process.execPath, [run, "check-provider", "--binary", binary, ...args.slice(1)])
  await runChild(binary, args)
}

void main(process.argv.slice(2))
