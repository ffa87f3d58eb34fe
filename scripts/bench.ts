import { mkdirSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { parseArgs } from "node:util"
import { bench, NAMES } from "#bench/bench"
import { markdown } from "#bench/report"
import { ensureBuild, project, stockBinary } from "#binary/index"

const text = { type: "string" } as const
const { values } = parseArgs({ options: { rows: text, rounds: text, scale: text, out: text } })
const names = values.rows?.split(",") ?? NAMES
const rounds = values.rounds === undefined ? undefined : Number(values.rounds)
const scale = Number(values.scale ?? 1)

function refuse(message: string): never {
  console.error(message)
  process.exit(1)
}

if (process.platform !== "linux") refuse("The benchmark reads CPU and memory from /proc. Run it on Linux.")
if (names.some((name) => !NAMES.includes(name))) refuse(`--rows takes some of these, with commas: ${NAMES.join(",")}`)
if (rounds !== undefined && !(Number.isInteger(rounds) && rounds > 0)) refuse("--rounds takes a whole number from 1.")
if (!(scale > 0 && Number.isFinite(scale))) refuse("--scale takes a number above 0, such as 0.1.")

const out = values.out ? resolve(process.env.INIT_CWD ?? "", values.out) : join(project, "dist")
const binaries = { ours: await ensureBuild({ fast: false }), stock: stockBinary() }
const report = { text: "" }
mkdirSync(out, { recursive: true })
for await (const results of bench({ ...binaries, names, rounds, scale, progress: console.error })) {
  report.text = await markdown(results)
  writeFileSync(join(out, "bench.md"), report.text)
  writeFileSync(join(out, "bench.json"), JSON.stringify(results, null, 2))
}
console.log(report.text)
console.error(`Saved as bench.md, and with every sample as bench.json, in ${out}`)
