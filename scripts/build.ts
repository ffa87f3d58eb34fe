import { resolve } from "node:path"
import { parseArgs } from "node:util"
import { ensureBuild } from "#binary/index"

const text = { type: "string" } as const
const { values } = parseArgs({
  options: { from: text, target: text, out: text, upto: text, fast: { type: "boolean" } },
})
// npm runs scripts in the project's folder, but paths are meant from where the user is.
const path = (value?: string) => value && resolve(process.env.INIT_CWD ?? "", value)

console.log(await ensureBuild({ ...values, from: path(values.from), out: path(values.out) }))
