import { setTimeout } from "node:timers/promises"
import type { Fault, Faults } from "#lab/faults"
import type { Random } from "./random"

const HOUR = 3_600_000

/** Long enough for many statements to meet the fault, and short enough for hundreds of faults in one soak. */
const duration = (random: Random) => random.between(50, 400)

async function lasting(random: Random, started: Promise<Fault>) {
  const fault = await started
  await setTimeout(duration(random))
  await fault.mend()
}

/** Each kind of fault. It has passed when its promise resolves, except that the clock stays where it was put. */
export const MISHAPS = {
  "a locked store": (faults, random) => lasting(random, faults.lock(25)),
  "failed writes": (faults, random) =>
    lasting(random, faults.refuseWrites(random.pick(["kv", "job", "session_inbox", "session_message", "session_v2"]))),
  "failed reads": async (faults, random) => {
    if (random.chance(0.3)) return lasting(random, faults.hide("kv"))
    const ms = duration(random)
    await faults.failReads(ms)
    await setTimeout(ms)
  },
  "a suspended process": (faults, random) => faults.suspend(() => setTimeout(duration(random))),
  "a stepped clock": (faults, random) => faults.shiftClock(Math.round(random.between(-HOUR, HOUR))),
} satisfies Record<string, (faults: Faults, random: Random) => Promise<void>>
