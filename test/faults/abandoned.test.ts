import { expect, test } from "vitest"
import { faultFiles, Faults } from "#lab/faults"
import { sharedLab } from "#lab/vitest"
import { task, turn } from "../limits/support"

// Anthropic's protocol ends a call before the step, so the child runs while its parent's stream is open.
const lab = await sharedLab({ files: faultFiles, protocol: "anthropic" })

async function delegating() {
  const root = await lab.root()
  const step = await turn(root)
  step.call("subagent", task("Look.")).endPart()
  const child = await lab.until("the child", async () => (await root.children())[0])
  await child.step()
  return { root, step, child }
}

test("a foreground child that goes with its parent's broken step was not stopped by the user", async () => {
  const { root, step, child } = await delegating()
  const fault = await new Faults(lab).refuseWrites("session_message", `NEW.session_id = '${root.id}'`)
  step.end()
  const { ending } = await child.reaches("idle")
  await fault.mend()
  expect(ending).toEqual({ reason: "cancelled", cause: "parent_failed" })
})

test("one that goes with an interrupt of its parent was", async () => {
  const { root, child } = await delegating()
  await root.interrupt()
  expect((await child.reaches("idle")).ending).toEqual({ reason: "cancelled", by: "user" })
})
