import { setTimeout } from "node:timers/promises"
import { expect, test } from "vitest"
import { stock } from "#lab/binary"
import { stallAfter } from "#lab/config"
import { Lab } from "#lab/lab"

const CHILDREN = 50

/** Launches all children in one step. Their streams then fall silent one after another, within a second or two. */
async function outage(lab, root) {
  const launch = lab.model.take((request) => request.sessionID === root.id)
  await root.prompt("Delegate.")
  const step = await launch
  for (let index = 0; index < CHILDREN; index++)
    step.call("subagent", { agent: "general", description: `Task ${index}`, prompt: "Do it.", background: true })
  step.end()
  const streaming = new Set()
  const drip = setInterval(() => streaming.forEach((step) => step.reasoning(".")), 1_000)
  try {
    while (streaming.size < CHILDREN) streaming.add(await lab.model.take((request) => request.parentID === root.id))
    await root.idle()
    const steps = [...streaming]
    for (const step of steps) {
      streaming.delete(step.text("Half"))
      await setTimeout(25)
    }
    return steps
  } finally {
    clearInterval(drip)
  }
}

/** Waits until the root's model has been shown a notice in this state for each child, and counts its requests. */
async function told(lab, root, state) {
  const shown = () => root.requests().at(-1).text.split(`state="${state}"`).length - 1
  await lab.poll(`the root to read that each child is ${state}`, () => shown() >= CHILDREN)
  await root.idle()
  return root.requests().length
}

async function recovery(lab, root, steps) {
  steps.forEach((step) => step.text(" an answer.").end())
  return told(lab, root, "completed")
}

test("an outage that hits 50 children wakes their parent once, and so costs one request more than on stock", async () => {
  const theirs = await Lab.with({ binary: stock() }, async (lab) => {
    const root = await lab.root()
    return recovery(lab, root, await outage(lab, root))
  })

  await Lab.with({ config: stallAfter("8 seconds") }, async (lab) => {
    const root = await lab.root()
    const steps = await outage(lab, root)
    const before = root.requests().length
    expect(await told(lab, root, "stalled")).toBe(before + 1)
    expect(await recovery(lab, root, steps)).toBeLessThanOrEqual(theirs + 1)
  })
})
