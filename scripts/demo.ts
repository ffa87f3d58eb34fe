import { ensureBuild, stockBinary } from "#build/binary"
import { demo } from "#demo/demo"
import { demoInTui } from "#demo/tui"
import { BuildError } from "#patcher/error"
import { flag, parse } from "./arguments"

const usage = `Usage: npm run demo -- [option]
  --tui   play the rescue in the TUI, where you answer the ask
  --tree  print a capture of the sidebar's tree`

const { values } = parse(usage, { tui: flag, tree: flag })

async function run() {
  if (values.tui && values.tree) throw new BuildError(`Give --tui or --tree, not both.\n${usage}`)
  if (values.tui && !(process.stdin.isTTY && process.stdout.isTTY))
    throw new BuildError("--tui needs a terminal. Without it, `npm run demo` prints the same incident as text.")
  const ours = await ensureBuild()
  if (values.tui) return demoInTui(ours, 2000)
  if (!values.tree) return demo({ ours, stock: stockBinary() })
  // Loaded on demand, so that the demo also runs where the pty library has no build.
  console.log(await (await import("#demo/tree")).capture(ours))
  return true
}

if (!(await run())) process.exitCode = 1
