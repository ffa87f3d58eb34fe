import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { ensureBuild, project, stockBinary } from "#build/binary"
import { CALLS, tryCall, type Called } from "#live/calls"
import { install, LITELLM, MODEL } from "#live/install"
import { withParts } from "#live/parts"
import { fellShort, markdown, title } from "#live/report"
import { needsGateway, play, STALL_SECONDS, TRIALS, type Finding, type Trial } from "#live/trial"
import { BuildError, messageOf } from "#patcher/error"
import { parse, text, typed } from "./arguments"

const wordsOf = (trial: Trial): string[] => Object.values(trial)
const wordsOfCall = ({ name }: { name: string }) => ["calls", name]
const WORDS = [...new Set([...TRIALS.flatMap(wordsOf), ...CALLS.flatMap(wordsOfCall)])].toSorted()

const usage = `Usage: npm run live -- [options]

Breaks a real model's write in the middle, and prints what stock and our build keep of it.
Then it has that model call our tools, and prints whether its calls were valid.
It installs llama.cpp, LiteLLM and a small model in node_modules/.cache, and needs micromamba for that.
  --only <words>  run only the trials that have all of these, with commas: ${WORDS.join(",")}
  --ours <file>   try this build, not dist/opencode
  --out <folder>  save the results there, not in dist

It exits with 0 if our build lost nothing, 2 if it did, and 1 if a trial could not be run.`

const { values } = parse(usage, { only: text, ours: text, out: text })
const words = values.only?.split(",").map((word) => word.trim()) ?? []
const trials = TRIALS.filter((trial) => words.every((word) => wordsOf(trial).includes(word)))
const wanted = CALLS.filter((call) => words.every((word) => wordsOfCall(call).includes(word)))
const ours = values.ours && typed(values.ours)
const out = values.out ? typed(values.out) : join(project, "dist")

if (process.platform === "win32") throw new BuildError("This command does not run on Windows. Run it in WSL.")
if (trials.length + wanted.length === 0)
  throw new BuildError(
    `No trial has all of ${values.only}. Give --only words that fit one trial, such as chat,reset,ours. ` +
      `The words are ${WORDS.join(",")}.`,
  )
if (ours !== undefined && !(existsSync(ours) && statSync(ours).isFile()))
  throw new BuildError("--ours takes a binary, such as one from `npm run build -- --out <file>`.")

const gateway = trials.some(needsGateway)
const binaries = { ours: ours ?? (await ensureBuild()), stock: stockBinary() }
const findings: Finding[] = []
const calls: Called[] = []
const save = () => writeFileSync(join(out, "live.json"), JSON.stringify({ findings, calls }, null, 2))
try {
  mkdirSync(out, { recursive: true })
  const installed = install(join(project, "node_modules", ".cache", "live"), gateway, console.error)
  console.error(`Starting the engine${gateway ? " and the gateway" : ""}`)
  await withParts(installed, async (parts) => {
    for (const trial of trials) {
      console.error(`Trial ${findings.length + 1} of ${trials.length}: ${title(trial)}`)
      findings.push(await play(trial, binaries[trial.build], parts))
      save()
    }
    for (const call of wanted) {
      console.error(`Call ${calls.length + 1} of ${wanted.length}: ${call.name}`)
      calls.push(await tryCall(call, binaries.ours, parts))
      save()
    }
  })
} catch (error) {
  if (findings.length + calls.length > 0) console.log(await markdown(findings, calls))
  throw new BuildError(messageOf(error))
}

const setting = `${MODEL} on llama-server${gateway ? `, behind LiteLLM ${LITELLM}` : ""}. Our stall time-out is ${STALL_SECONDS} s.`
const report = `${setting}\n\n${await markdown(findings, calls)}`
writeFileSync(join(out, "live.md"), report)
console.log(report)
console.error(`Saved as live.md, and with the details as live.json, in ${out}`)
for (const finding of findings.filter(fellShort)) {
  console.error(`Work was lost: ${title(finding)}`)
  process.exitCode = 2
}
