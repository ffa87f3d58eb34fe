import { ensureBuild, stockBinary } from "#build/binary"
import { demo } from "#demo/demo"
import { demoInTui } from "#demo/tui"
import { PROTOCOLS } from "#lab/protocols"
import { BuildError } from "#patcher/error"
import { flag, parse, text } from "./arguments"

const usage = `Usage: npm run demo -- [options]
  --protocol <name>  what the model speaks: anthropic (the default), responses, gemini or chat
  --tui              play the rescue in the TUI, where you answer the ask
  --tree             print a capture of the sidebar's tree`

const { values } = parse(usage, { protocol: text, tui: flag, tree: flag })

async function run() {
  const protocol = PROTOCOLS.find((name) => name === (values.protocol ?? "anthropic").toLowerCase())
  if (!protocol) throw new BuildError(`No protocol is named ${JSON.stringify(values.protocol)}.\n${usage}`)
  if (values.protocol && values.tree)
    throw new BuildError("--tree is the same on every protocol. Leave out --protocol.")
  if (values.tui && values.tree) throw new BuildError(`Give --tui or --tree, not both.\n${usage}`)
  if (values.tui && !(process.stdin.isTTY && process.stdout.isTTY))
    throw new BuildError("--tui needs a terminal. Without it, `npm run demo` prints the same incident as text.")
  const ours = await ensureBuild()
  if (values.tui) return demoInTui(ours, 2000, protocol)
  if (!values.tree) return demo({ ours, stock: stockBinary() }, protocol)
  // Loaded on demand, so that the demo also runs where the pty library has no build.
  console.log(await (await import("#demo/tree")).capture(ours))
  return true
}

if (!(await run())) process.exitCode = 1
