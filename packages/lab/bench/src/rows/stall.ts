import { inLab, row, timed } from "../row"

const TIMEOUT = 2_000

/** A child's stream goes silent. Stock would wait 15 minutes, so it is not played. */
export const stall = row({
  name: "stall",
  title: "A child's stream goes silent",
  budget: 60,
  metrics: { late: { label: "from the time-out to its next request", unit: "ms", target: { value: 3000 } } },
  measure: async (subject) => {
    if (!subject.supervised) return { late: NaN }
    const config = { experimental: { subagent_stall_timeout: `${TIMEOUT} millis` } }
    return inLab(
      subject,
      async (lab) => {
        const child = await (await lab.root()).spawn({ background: true })
        const step = await child.step()
        return { late: (await timed(() => (step.text("Half an answer"), child.step()))) - TIMEOUT }
      },
      { config },
    )
  },
})
