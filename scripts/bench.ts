import { spawnSync } from "node:child_process"
import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { bench, NAMES } from "#bench/bench"
import { markdown } from "#bench/report"
import { ensureBuild, project, stockBinary } from "#build/binary"
import { ensurePlugin } from "#build/plugin"
import { BuildError } from "#patcher/error"
import { parse, text, typed } from "./arguments"

const usage = `Usage: npm run bench -- [options]
  --rows <names>  run only these, with commas: ${NAMES.join(",")}
  --rounds <n>    run exactly this many rounds of each row
  --scale <n>     shrink the workloads, such as 0.1 for a trial
  --ours <file>   measure this build, not dist/opencode
  --other <file>  measure this build too, in the plugin's place, such as an earlier one
  --out <folder>  save the results there, not in dist`

const { values } = parse(usage, { rows: text, rounds: text, scale: text, ours: text, other: text, out: text })
const names = values.rows?.split(",") ?? NAMES
const rounds = values.rounds === undefined ? undefined : Number(values.rounds)
const scale = Number(values.scale ?? 1)
const [ours, other] = [values.ours, values.other].map((file) => file && typed(file))

if (process.platform !== "linux")
  throw new BuildError("The benchmark reads CPU and memory from /proc. Run it on Linux.")
if (names.some((name) => !NAMES.includes(name)))
  throw new BuildError(`--rows takes some of these, with commas: ${NAMES.join(",")}`)
if (rounds !== undefined && !(Number.isInteger(rounds) && rounds > 0))
  throw new BuildError("--rounds takes a whole number from 1.")
if (!(scale > 0 && Number.isFinite(scale))) throw new BuildError("--scale takes a number above 0, such as 0.1.")
for (const [name, file] of Object.entries({ ours, other }))
  if (file !== undefined && !(existsSync(file) && statSync(file).isFile()))
    throw new BuildError(`--${name} takes a binary, such as one from \`npm run build -- --out <file>\`.`)
if (spawnSync("taskset", ["--version"]).error)
  throw new BuildError("The benchmark needs `taskset`. Install util-linux.")

const out = values.out ? typed(values.out) : join(project, "dist")
const binaries = { ours: ours ?? (await ensureBuild({ fast: false })), stock: stockBinary() }
await ensurePlugin()
const report = { text: "" }
mkdirSync(out, { recursive: true })
for await (const results of bench({ ...binaries, other, names, rounds, scale, progress: console.error })) {
  report.text = await markdown(results)
  writeFileSync(join(out, "bench.md"), report.text)
  writeFileSync(join(out, "bench.json"), JSON.stringify(results, null, 2))
}
console.log(report.text)
console.error(`Saved as bench.md, and with every sample as bench.json, in ${out}`)
