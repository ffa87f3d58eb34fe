import { setTimeout } from "node:timers/promises"
import type { Lab } from "#lab/lab"
import { inLab, repeat, row, timed } from "../row"
import { median } from "../statistics"
import { peakMemory } from "../usage"

const target = { ratio: 1.05 }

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

export const serve = row({
  name: "serve",
  title: "`serve`",
  budget: 150,
  metrics: {
    time: { label: "time until ready", unit: "ms", target },
    memory: { label: "peak memory when ready", unit: "MB", target },
    answer: { label: "time until the first answer", unit: "ms" },
  },
  measure: (subject) =>
    inLab(subject, async (lab) => {
      // The first start creates the store, which a user's server does only once.
      await lab.server.kill()
      const time = await timed(() => lab.restart())
      const memory = peakMemory(lab.server.pid)
      const prompt = await timed(async () => {
        const root = await lab.root()
        await root.prompt("Hello.")
        await root.event("session.execution.succeeded")
      })
      return { time, memory, answer: time + prompt }
    }),
})
