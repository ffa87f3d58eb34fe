import { parseArgs } from "node:util"
import { ensureBuild, stockBinary } from "#binary/index"
import { demo } from "#demo/demo"
import { demoInTui } from "#demo/tui"

const { values } = parseArgs({
  options: { tui: { type: "boolean" }, tree: { type: "boolean" } },
})

async function run() {
  if (values.tui && !(process.stdin.isTTY && process.stdout.isTTY)) {
    console.error("--tui needs a terminal. Without it, `npm run demo` prints the same incident as text.")
    return false
  }
  const ours = await ensureBuild()
  if (values.tui) return demoInTui(ours, 2000)
  if (!values.tree) return demo({ ours, stock: stockBinary() })
  // Loaded on demand, so that the demo also runs where the pty library has no build.
  console.log(await (await import("#demo/tree")).capture(ours))
  return true
}

if (!(await run())) process.exitCode = 1
