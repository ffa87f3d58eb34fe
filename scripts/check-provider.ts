import { existsSync } from "node:fs"
import { ensureBuild } from "#build/binary"
import { check } from "#check/check"
import { report, warning } from "#check/report"
import { BuildError, messageOf } from "#patcher/error"
import { parse, text, typed } from "./arguments"

const usage = `Usage: npm run check-provider -- <provider/model> [options]
   or: opencode-supervise --check-provider <provider/model> [options]

Starts a subagent on a long write with that model, cuts it off, and reports how much could be rescued.
It spends tokens. The command \`models\` of opencode lists your models.
  --config <file>  a project's opencode.json, if that is where the provider is set up
  --seconds <n>    how long to wait for the write to start, and then for its content (default 30)
  --binary <file>  the build of opencode-supervise to check (default: this one)

It exits with 0 if half-written files survive on that model, 2 if they do not, and 1 if nothing could be measured.
The model normally gets two requests, through a private server with your global config and credentials. The subagent
cannot read files or run commands, and its write is never approved. The check deletes its sessions when it ends.
After a SIGKILL, stop that server and delete the session named "Provider check" yourself.`

const { values, positionals } = parse(usage, { config: text, seconds: text, binary: text }, 1)
const [model = ""] = positionals
const seconds = Number(values.seconds ?? 30)

if (!/^[^/\s]+\/\S+$/.test(model)) throw new BuildError(`Name a model as provider/model.\n${usage}`)
if (!(seconds > 0 && seconds <= 3600))
  throw new BuildError("--seconds takes a number above 0 and up to 3600, such as 60.")
const config = file("config")
const given = file("binary")

console.log(warning(model, seconds))
const binary = given ?? (await ensureBuild())
const finding = await check({ binary, model, seconds, config, progress: console.log }).catch((error) => {
  throw new BuildError(messageOf(error))
})
const { ok, lines } = report(model, seconds, finding)
console.log(`\n${lines.join("\n")}`)
if (!ok) process.exitCode = 2

function file(option: "config" | "binary") {
  const path = values[option] && typed(values[option])
  if (path && !existsSync(path)) throw new BuildError(`--${option}: ${path} does not exist.`)
  return path
}
