import { median } from "#bench/statistics"
import { audit } from "./audit"
import { withEvidence } from "./evidence"
import type { Random } from "./random"
import { unattended } from "./record"
import { Traffic } from "./traffic"

// Three parents at a time start children, and follow each run up with `subagent_send`, with `subagent` or over HTTP.
// The delay of a follow-up adapts, so that it stays at the run's end. One in twenty is answered with a 401. Each answer
// is unique, so a run with no matching result in its parent is lost, and a result that is left over is doubled.

const PARENTS = 3

/** Plays at least `runs` child runs on one server, and then counts their results. */
export function followUps(runs: number, random: Random, progress: (line: string) => void) {
  return withEvidence(unattended, async (lab) => {
    const traffic = new Traffic(lab)
    const ticker = setInterval(() => progress(`${traffic.counts.runs} of ${runs} runs`), 30_000)
    const wanted = () => traffic.counts.runs < runs
    const parents = Array.from({ length: PARENTS }, (_, index) => traffic.play(random.split(index), wanted))
    await Promise.all(parents).finally(() => clearInterval(ticker))
    return { ...traffic.counts, gapMs: median(traffic.gaps), ...(await audit(traffic.roots)) }
  })
}
