import { ensureBuild, stockBinary } from "#build/binary"
import { demo } from "#demo/demo"
import { demoInTui } from "#demo/tui"
import { demoInBrowser } from "#demo/web"
import { PROTOCOLS } from "#lab/protocols"
import { BuildError } from "#patcher/error"
import { flag, parse, text } from "./arguments"

const usage = `Usage: npm run demo -- [options]
  --protocol <name>  what the model speaks: anthropic (the default), responses, gemini or chat
  --tui              play the rescue in the TUI, where you answer the ask
  --web              open the page on a scripted scene, where you rescue the subagent
  --tree             print a capture of the sidebar's tree`

const { values } = parse(usage, { protocol: text, tui: flag, web: flag, tree: flag })

async function run() {
  const protocol = PROTOCOLS.find((name) => name === (values.protocol ?? "anthropic").toLowerCase())
  if (!protocol) throw new BuildError(`No protocol is named ${JSON.stringify(values.protocol)}.\n${usage}`)
  const [mode, other] = (["tui", "web", "tree"] as const).filter((name) => values[name])
  if (other) throw new BuildError(`Give --${mode} or --${other}, not both.\n${usage}`)
  if (values.protocol && (mode === "tree" || mode === "web"))
    throw new BuildError(`--${mode} is the same on every protocol. Leave out --protocol.`)
  if (values.tui && !(process.stdin.isTTY && process.stdout.isTTY))
    throw new BuildError("--tui needs a terminal. Without it, `npm run demo` prints the same incident as text.")
  const ours = await ensureBuild()
  if (values.tui) return demoInTui(ours, 2000, protocol)
  if (values.web) return demoInBrowser(ours)
  if (!values.tree) return demo({ ours, stock: stockBinary() }, protocol)
  // Loaded on demand, so that the demo also runs where the pty library has no build.
  console.log(await (await import("#demo/tree")).capture(ours))
  return true
}

if (!(await run())) process.exitCode = 1
