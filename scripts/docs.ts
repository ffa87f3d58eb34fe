import { writeFileSync } from "node:fs"
import { ensureBuild } from "#build/binary"
import { generate } from "#docs/generate"
import { Lab } from "#lab/lab"
import { parse } from "./arguments"

const usage = `Usage: npm run docs -- [--help]
Generates docs/reference.md and the tables in docs/settings.md and docs/stock.md from the code and the built binary.`

parse(usage, {})
for (const { path, text } of await Lab.with({ binary: await ensureBuild() }, generate)) {
  writeFileSync(path, text)
  console.log(path)
}
