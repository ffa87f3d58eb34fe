import { randomInt } from "node:crypto"
import { ensureBuild } from "#build/binary"
import { BuildError } from "#patcher/error"
import { underFaults } from "#soak/faults"
import { followUps } from "#soak/follow-ups"
import { GRACE_MS, kills } from "#soak/kills"
import { underLimits } from "#soak/limits"
import { Random } from "#soak/random"
import { parse, text } from "./arguments"

const usage = `Usage: npm run soak -- [options]
  --runs <n>        child runs with follow-ups (default: 5000)
  --kills <n>       SIGKILLs of the server, with a SIGTERM for every third (default: 50)
  --faults <n>      faults of the store, the process and the clock (default: 250)
  --fault-runs <n>  child runs among which those fall (default: 20 for each)
  --fault-limits    set limits while those fall
  --limits <n>      children under limits, with stalls and failing models (default: 1000)
  --seed <n>        make the choices of an earlier soak again`

const { values } = parse(usage, {
  runs: text,
  kills: text,
  faults: text,
  "fault-runs": text,
  "fault-limits": { type: "boolean" },
  limits: text,
  seed: text,
})

function whole(flag: Exclude<keyof typeof values, "fault-limits">, fallback: number) {
  if (/^\d+$/.test(values[flag] ?? "0")) return Number(values[flag] ?? fallback)
  throw new BuildError(`--${flag} takes a whole number from 0, such as ${fallback}.`)
}

function report(title: string, found: readonly string[]) {
  console.log([`  ${title}: ${found.length}`, ...found.slice(0, 20).map((line) => `    ${line}`)].join("\n"))
  if (found.length > 0) process.exitCode = 1
}

const sizes = {
  runs: whole("runs", 5_000),
  kills: whole("kills", 50),
  faults: whole("faults", 250),
  limits: whole("limits", 1_000),
}
const faultRuns = whole("fault-runs", 20 * sizes.faults)
const seed = whole("seed", randomInt(1_000_000))
const random = new Random(seed)
if (!process.env.LAB_BINARY) await ensureBuild({ fast: false })
console.log(`Seed ${seed}`)

if (sizes.runs > 0) {
  const found = await followUps(sizes.runs, random.split("runs"), console.error)
  console.log(`${found.runs} child runs, with ${found.joined + found.missed} follow-ups aimed at the end of a run`)
  console.log(`  joined that run: ${found.joined}; started the next: ${found.missed}`)
  console.log(`  median distance from the end of the child's step: ${found.gapMs} ms`)
  report("lost results", found.lost)
  report("doubled results", found.doubled)
}

if (sizes.kills > 0) {
  const found = await kills(sizes.kills, random.split("kills"), console.error)
  console.log(
    `${sizes.kills - found.shutdowns} SIGKILLs and ${found.shutdowns} SIGTERMs, over ${found.runs} child runs`,
  )
  console.log(`  pieces of text and tool input streamed more than ${GRACE_MS} ms before a kill: ${found.pieces}`)
  console.log(`  age of the oldest piece that did not survive: ${found.oldestMissingMs} ms`)
  report("lost pieces", found.lostPieces)
  report("lost results", found.lost)
  report("doubled results", found.doubled)
}

if (sizes.faults > 0) {
  const found = await underFaults(
    { faults: sizes.faults, runs: faultRuns, limited: values["fault-limits"] },
    random.split("faults"),
    console.error,
  )
  console.log(`${sizes.faults} faults, over ${found.runs} child runs`)
  for (const [kind, count] of found.kinds) console.log(`  ${kind}: ${count}`)
  console.log(`  statements that they made fail: ${found.failures}; child runs: ${found.failedRuns}`)
  console.log(`  rescues: ${found.rescues}`)
  report("lost results", found.lost)
  report("doubled results", found.doubled)
  report("parents left hanging", found.hanging)
}

if (sizes.limits > 0) {
  const found = await underLimits(sizes.limits, random.split("limits"), console.error)
  console.log(`${found.trees} trees under limits, over ${found.runs} child runs`)
  console.log(`  waits in the queue: ${found.queued}; stops at a limit: ${found.stopped}; rescues: ${found.rescues}`)
  report("broken limits", found.broken)
  report("lost results", found.lost)
  report("doubled results", found.doubled)
}
