import { ensureBuild } from "#build/binary"
import { flag, parse, text, typed } from "./arguments"

const usage = `Usage: npm run build -- [options]
  --from <file>        start from this official binary, not the pinned release
  --target <platform>  build for another platform, such as darwin-arm64
  --out <file>         write here, not to dist/opencode
  --fast               leave out the bytecode: quicker to build, slower to start`

const { values } = parse(usage, { from: text, target: text, out: text, fast: flag })

console.log(
  await ensureBuild({ ...values, from: values.from && typed(values.from), out: values.out && typed(values.out) }),
)
