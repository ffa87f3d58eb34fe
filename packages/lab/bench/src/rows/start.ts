import { setTimeout } from "node:timers/promises"
import type { Lab } from "#lab/lab"
import { finishedChildren } from "../history"
import { inLab, repeat, row, timed } from "../row"
import { median } from "../statistics"
import { peakMemory } from "../usage"

const target = { ratio: 1.03 }

/** The median wall time of three runs. Memory is sampled in a fourth. */
export const version = row({
  name: "version",
  title: "`--version`",
  budget: 60,
  metrics: { time: { label: "time", unit: "ms", target }, memory: { label: "peak memory", unit: "MB", target } },
  measure: (subject) =>
    inLab(
      subject,
      async (lab) => ({
        memory: await watchMemory(lab),
        time: median(await repeat(3, () => timed(() => lab.run(["--version"])))),
      }),
      { serve: false },
    ),
})

/** A run of its own, because watching costs time. */
async function watchMemory(lab: Lab) {
  const { child } = lab.sandbox.spawn(["--version"], lab.launch())
  const seen: number[] = []
  while (child.exitCode === null && child.signalCode === null) {
    seen.push(peakMemory(child.pid))
    await setTimeout(1)
  }
  if (child.exitCode !== 0) throw new Error(`${child.spawnfile} --version failed`)
  return seen.findLast(Number.isFinite) ?? NaN
}

/** The first start creates the store, which a user's server does only once. So it is the second that is timed. */
const start = (name: string, title: string, children: number) =>
  row({
    name,
    title,
    budget: 150,
    metrics: {
      answer: { label: "time to the first answer", unit: "ms", target },
      memory: { label: "peak memory", unit: "MB" },
    },
    measure: (subject) =>
      inLab(subject, async (lab) => {
        if (children > 0) await finishedChildren(lab, subject.size(children))
        await lab.server.kill()
        const answer = await timed(async () => {
          await lab.restart()
          const root = await lab.root()
          await root.prompt("Hello.")
          await root.event("session.execution.succeeded")
        })
        return { answer, memory: peakMemory(lab.server.pid) }
      }),
  })

export const serve = start("serve", "`serve`, on an empty store", 0)
export const history = start("history", "`serve`, with 10,000 finished children", 10_000)
