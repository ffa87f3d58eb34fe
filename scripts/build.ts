import { ensureBuild } from "#build/binary"
import { ensurePlugin } from "#build/plugin"
import { BuildError } from "#patcher/error"
import { flag, parse, text, typed } from "./arguments"

const usage = `Usage: npm run build -- [options]
Builds the plugin in dist/plugin, and then the binary, whose path it prints. The first build of the binary downloads
opencode and Bun. With --from, --target or --out it builds only the binary.
  --plugin             build only the plugin, and print its path
  --from <file>        start from this official binary, not the pinned release
  --target <platform>  build for another platform, such as darwin-arm64
  --out <file>         write here, not to dist/opencode
  --fast               leave out the bytecode: quicker to build, slower to start`

const { plugin, ...values } = parse(usage, { plugin: flag, from: text, target: text, out: text, fast: flag }).values
const binaryOnly = values.from ?? values.target ?? values.out
if (plugin && binaryOnly) throw new BuildError(`--from, --target and --out are for the binary. Leave out --plugin.`)

const folder = binaryOnly ? undefined : await ensurePlugin()
const binary = { ...values, from: values.from && typed(values.from), out: values.out && typed(values.out) }
console.log(plugin ? folder : await ensureBuild(binary))
