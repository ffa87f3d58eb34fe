import { setTimeout } from "node:timers/promises"
import type { Lab } from "#lab/lab"
import type { Session } from "#lab/session"
import { probe, probeFiles } from "../probe"
import { inLab, range, repeat, row, warmUp, type Subject } from "../row"
import { mean } from "../statistics"
import { cost, peakMemory } from "../usage"

/** One step launches `count` background children, which answer at once. Ends when the root has had every notice. */
async function wave(lab: Lab, root: Session, count: number) {
  const since = lab.events.mark()
  lab.model.respond((step) => step.text("Done.").end())
  const turn = root.step()
  await root.prompt("Delegate.")
  const step = await turn
  const input = { agent: "general", description: "A small task", prompt: "Do it.", background: true }
  range(count).forEach(() => step.call("subagent", input))
  step.end()

  const waiting = { notices: count }
  await root.event(
    (event) => {
      if (event.type === "session.inbox.enqueued" && event.data.item.payload?.metadata?.source === "subagent")
        waiting.notices--
      return waiting.notices === 0
    },
    { since, what: `${count} notices` },
  )
  await root.ended()
}

const hundred = (subject: Subject) =>
  inLab(subject, async (lab) => {
    await warmUp(lab)
    const root = await lab.root()
    const spent = await cost(subject, lab, () => wave(lab, root, subject.size(100)))
    return { ...spent, memory: peakMemory(lab.server.pid) }
  })

export const children = row({
  name: "children",
  title: "100 background children",
  budget: 480,
  together: true,
  metrics: {
    cpu: { label: "CPU", unit: "ms", target: { ratio: 1.05 } },
    events: { label: "events", unit: "" },
  },
  measure: hundred,
})

/** Memory needs a row of its own, because servers that share a core collect their garbage at other times. */
export const alone = row({
  name: "alone",
  title: "The same, one server at a time",
  budget: 220,
  metrics: { memory: { label: "peak memory", unit: "MB", target: { ratio: 1.05 } } },
  measure: hundred,
})

/** Ten waves under one root, which is then deleted. A plugin counts what the heap and the store still hold. */
export const waves = row({
  name: "waves",
  title: "1,000 children in 10 waves",
  budget: 240,
  together: true,
  metrics: {
    cpu: { label: "CPU a child", unit: "ms" },
    growth: { label: "CPU a child ÷ that of the first 100", unit: "×", target: { ratio: 1.2 } },
    stored: { label: "storage rows left for deleted children", unit: "", target: { extra: 0 } },
    held: { label: "map entries left for deleted children", unit: "", target: { extra: 0 } },
    heap: { label: "heap growth after the delete", unit: "MB" },
    timers: { label: "pending timers", unit: "", target: { extra: 0 } },
  },
  measure: (subject) =>
    inLab(
      subject,
      async (lab) => {
        await warmUp(lab)
        const before = await probe(lab)
        const root = await lab.root()
        const count = subject.size(100)
        const costs = await repeat(10, async () => (await cost(subject, lab, () => wave(lab, root, count))).cpu / count)
        const ids = (await root.children()).map((child) => child.id)
        await root.remove()
        await root.event("session.deleted")
        // What a deletion sets off has to be over first.
        await setTimeout(7000)
        const after = await probe(lab)
        const left = (texts: string[]) => texts.filter((text) => ids.some((id) => text.includes(id))).length
        return {
          cpu: mean(costs),
          growth: mean(costs) / (costs[0] ?? NaN),
          stored: left(after.stored),
          held: left(after.keys),
          heap: (after.heap - before.heap) / 1e6,
          timers: after.timers,
        }
      },
      { files: probeFiles },
    ),
})
