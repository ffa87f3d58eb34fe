import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { ensureBuild, project, stockBinary } from "#build/binary"
import { install, LITELLM, MODEL } from "#live/install"
import { withParts } from "#live/parts"
import { fellShort, markdown, title } from "#live/report"
import { play, STALL_SECONDS, TRIALS, type Finding, type Trial } from "#live/trial"
import { BuildError, messageOf } from "#patcher/error"
import { parse, text, typed } from "./arguments"

const wordsOf = (trial: Trial): string[] => Object.values(trial)
const WORDS = [...new Set(TRIALS.flatMap(wordsOf))].toSorted()

const usage = `Usage: npm run live -- [options]

Breaks a real model's write in the middle, and prints what stock and our build keep of it.
It installs llama.cpp, LiteLLM and a small model in node_modules/.cache, and needs micromamba for that.
  --only <words>  run only the trials that have all of these, with commas: ${WORDS.join(",")}
  --ours <file>   try this build, not dist/opencode
  --out <folder>  save the results there, not in dist

It exits with 0 if our build lost nothing, 2 if it did, and 1 if a trial could not be run.`

const { values } = parse(usage, { only: text, ours: text, out: text })
const words = values.only?.split(",").map((word) => word.trim()) ?? []
const trials = TRIALS.filter((trial) => words.every((word) => wordsOf(trial).includes(word)))
const ours = values.ours && typed(values.ours)
const out = values.out ? typed(values.out) : join(project, "dist")

if (process.platform === "win32") throw new BuildError("This command does not run on Windows. Run it in WSL.")
if (trials.length === 0)
  throw new BuildError(
    `No trial has all of ${values.only}. Give --only words that fit one trial, such as chat,reset,ours. ` +
      `The words are ${WORDS.join(",")}.`,
  )
if (ours !== undefined && !(existsSync(ours) && statSync(ours).isFile()))
  throw new BuildError("--ours takes a binary, such as one from `npm run build -- --out <file>`.")

const binaries = { ours: ours ?? (await ensureBuild()), stock: stockBinary() }
const findings: Finding[] = []
try {
  mkdirSync(out, { recursive: true })
  const installed = install(join(project, "node_modules", ".cache", "live"), console.error)
  console.error("Starting the engine and the gateway")
  await withParts(installed, async (parts) => {
    for (const trial of trials) {
      console.error(`Trial ${findings.length + 1} of ${trials.length}: ${title(trial)}`)
      findings.push(await play(trial, binaries[trial.build], parts))
      writeFileSync(join(out, "live.json"), JSON.stringify(findings, null, 2))
    }
  })
} catch (error) {
  if (findings.length > 0) console.log(await markdown(findings))
  throw new BuildError(messageOf(error))
}

const setting = `${MODEL} on llama-server, behind LiteLLM ${LITELLM}. Our stall time-out is ${STALL_SECONDS} s.`
const report = `${setting}\n\n${await markdown(findings)}`
writeFileSync(join(out, "live.md"), report)
console.log(report)
console.error(`Saved as live.md, and with every request and answer as live.json, in ${out}`)
for (const finding of findings.filter(fellShort)) {
  console.error(`Work was lost: ${title(finding)}`)
  process.exitCode = 2
}
