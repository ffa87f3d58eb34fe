import { expect, test } from "vitest"
import { faultFiles, Faults } from "#lab/faults"
import { sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { launchAll, turn } from "../limits/support"
import { hung } from "../sessions"

const lab = await sharedLab({ files: faultFiles })
const faults = new Faults(lab)

test("20 children whose steps meet a full disk go on when it has room, each with what it had written", async () => {
  const root = await lab.root()
  const names = Array.from({ length: 20 }, (_, index) => `Task ${index + 1}`)
  const children = await launchAll(lab, root, await turn(root), names)
  const steps = await Promise.all(children.map((child) => child.step()))
  const files = steps.map((step) => startFile(step, "report.md").lines([`Finding of ${step.request.sessionID}`]))
  await Promise.all(steps.map((step) => step.received()))

  const tables = ["session_message", "session_v2", "session_inbox", "kv"]
  const full = await Promise.all(tables.map((table) => faults.refuseWrites(table)))
  for (const file of files) file.finish().end()
  await Promise.all(steps.map((step) => step.closed))
  await full[0].bitten(3 * children.length)
  for (const fault of full) await fault.mend()

  for (const child of children) expect((await child.finish()).request.text).toContain(`Finding of ${child.id}`)
  expect((await root.rested()).map((record) => record.outcome)).toEqual(Array(20).fill("succeeded"))
  expect((await root.notices()).map(({ state }) => state)).toEqual(Array(20).fill("completed"))
})

test("an answer whose end meets a locked store reaches the parent, as a success", async () => {
  const root = await lab.root()
  const child = await hung(root, { background: false })
  await child.hanging.text("The answer.").received()
  const lock = await faults.lock(300)
  child.hanging.end()
  await lock.bitten(2).finally(() => lock.mend())
  await child.finish(" That is all.")
  expect((await child.result).text).toMatch(/state="completed"[^]*The answer\. That is all\./)
})
