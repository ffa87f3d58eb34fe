import { resolve } from "node:path"
import { parseArgs } from "node:util"
import { ensureBuild } from "#binary/index"
import { BuildError, messageOf } from "#patcher/error"

const usage = `Usage: npm run build -- [options]
  --from <file>        start from this official binary, not the pinned release
  --target <platform>  build for another platform, such as darwin-arm64
  --out <file>         write here, not to dist/opencode
  --upto <patch>       stop the series after this patch
  --fast               leave out the bytecode: quicker to build, slower to start`

function parse() {
  const text = { type: "string" } as const
  const flag = { type: "boolean" } as const
  try {
    const { values } = parseArgs({
      options: { from: text, target: text, out: text, upto: text, fast: flag, help: flag },
    })
    const empty = Object.entries(values).find(([, value]) => value === "")
    if (empty) throw new Error(`--${empty[0]} needs a value`)
    return values
  } catch (error) {
    throw new BuildError(`${messageOf(error)}\n${usage}`)
  }
}

const options = parse()
// npm runs scripts in the project's folder, but paths are meant from where the user is.
const path = (value?: string) => value && resolve(process.env.INIT_CWD ?? "", value)

console.log(options.help ? usage : await ensureBuild({ ...options, from: path(options.from), out: path(options.out) }))
