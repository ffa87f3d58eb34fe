import { readdirSync, readFileSync } from "node:fs"
import { setTimeout } from "node:timers/promises"
import type { Lab } from "#lab/lab"
import { inLab, range, repeat, row, warmUp, type Subject } from "../row"
import { cost } from "../usage"

/** Lines of 1 KB. They are this project's source, so that they compress no better than what a model writes. */
function corpus() {
  const folder = new URL("../../../../supervisor/src/", import.meta.url)
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".ts"))
  const text = files
    .toSorted()
    .map((name) => readFileSync(new URL(name, folder), "utf8"))
    .join(" ")
  return (text.replaceAll(/[^!-~]+/g, " ").match(/.{999}/g) ?? []).map((line) => `${line}\n`)
}

/** A background child streams 1 KB deltas, rests and is interrupted. Growth is linear if a MB costs no more in 10. */
export const stream = row({
  name: "stream",
  title: "A child streams 1 MB, then 10 MB",
  budget: 240,
  together: true,
  metrics: {
    small: { label: "CPU for 1 MB", unit: "ms", target: { ratio: 1.05 } },
    large: { label: "CPU for 10 MB", unit: "ms", target: { ratio: 1.05 } },
    cpuGrowth: { label: "CPU a MB, 10 MB ÷ 1 MB", unit: "×", target: { value: 1.2 } },
    writtenSmall: { label: "written for 1 MB", unit: "MB", target: { ratio: 1.25 } },
    written: { label: "written for 10 MB", unit: "MB", target: { ratio: 1.25 } },
    writeGrowth: { label: "written a MB, 10 MB ÷ 1 MB", unit: "×", target: { value: 1.2 } },
  },
  measure: (subject) =>
    inLab(subject, async (lab) => {
      await warmUp(lab)
      const small = await streamChild(subject, lab, subject.size(1000))
      const large = await streamChild(subject, lab, subject.size(1000) * 10)
      return {
        small: small.cpu,
        large: large.cpu,
        cpuGrowth: large.cpu / 10 / small.cpu,
        writtenSmall: small.written,
        written: large.written,
        writeGrowth: large.written / 10 / small.written,
      }
    }),
})

/** Streams 1 MB a second, since checkpoints go by the clock, and then rests for the last of them. */
async function streamChild(subject: Subject, lab: Lab, lines: number) {
  const text = corpus()
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  const step = await child.step()
  await child.result
  const since = lab.events.mark()
  return cost(subject, lab, async () => {
    await repeat(Math.ceil(lines / 10), (batch) =>
      setTimeout(
        10,
        range(10).forEach((line) => step.text(text[(batch * 10 + line) % text.length] ?? "")),
      ),
    )
    await step.received()
    await setTimeout(2000)
    // An interrupt stores the text as an answer would, without sending 10 MB on to the parent's model.
    await child.interrupt()
    // The two builds order the end of the child and the start of the parent's turn differently, so both are counted.
    await root.event("session.execution.succeeded", { since })
  })
}
