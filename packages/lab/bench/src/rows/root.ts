import { finishedChildren } from "../history"
import { inLab, row } from "../row"
import { cost, cpu, peakMemory } from "../usage"

const target = { ratio: 1.03 }

/** The first start creates the store, which a user's server does only once. So it is the second that is measured. */
const start = (name: string, title: string, children: number) =>
  row({
    name,
    title,
    budget: 150,
    metrics: {
      cpu: { label: "CPU up to the first answer", unit: "ms", target },
      memory: { label: "peak memory", unit: "MB" },
    },
    measure: (subject) =>
      inLab(subject, async (lab) => {
        if (children > 0) await finishedChildren(lab, subject.size(children))
        await lab.restart()
        const root = await lab.root()
        await root.prompt("Hello.")
        await root.event("session.execution.succeeded")
        return { cpu: cpu(lab.server.pid), memory: peakMemory(lab.server.pid) }
      }),
  })

export const serve = start("serve", "A server starts on an empty store", 0)
export const crowded = start("crowded", "It starts with 10,000 finished children", 10_000)

/** Each step but the last says a line and reads a file. */
export const steps = row({
  name: "steps",
  title: "A session with no child takes 200 steps",
  budget: 180,
  together: true,
  metrics: { cpu: { label: "CPU", unit: "ms", target } },
  measure: (subject) =>
    inLab(
      subject,
      async (lab) => {
        const work = async (count: number) => {
          const root = await lab.root()
          const left = { steps: count }
          root.respond((step) => {
            step.text("Reading on.")
            return (--left.steps > 0 ? step.call("read", { path: "notes.md", limit: left.steps }) : step).end()
          })
          await root.prompt("Read.")
          await root.event("session.execution.succeeded")
        }
        await work(3)
        return cost(subject, lab, () => work(subject.size(200)))
      },
      { files: { "notes.md": "A note.\n" } },
    ),
})
