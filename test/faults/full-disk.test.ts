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

test.each([true, false])("a child whose prompt meets a full disk starts later, background: %s", async (background) => {
  const root = await lab.root()
  const fault = await faults.refuseWrites("session_message", "instr(new.data, 'Start late.') and new.type = 'user'")
  const child = await root.spawn({ background, prompt: "Start late." })
  // This is more than the attempts of a task.
  await fault.bitten(4).finally(() => fault.mend())

  expect((await child.finish("The answer.")).request.text).toMatch(/Start late\.\s*$/)
  const { text } = await (background ? root.notice(child) : child.result)
  expect(text).toMatch(/state="completed"[^>]*>\nThe answer\.\n<\/subagent>/)
})

test("a child whose answer is stored is not asked again because the store failed just after", async () => {
  const root = await lab.root()
  const child = await hung(root, { background: false })
  await child.hanging.text("The answer.").received()
  // opencode looks into the inbox after each step.
  const fault = await faults.hide("session_inbox")
  child.hanging.end()
  await child.event("session.step.ended")
  await lab.poll("a look into the inbox to fail", () => faults.failures().at(-1)?.includes("session_inbox"))
  await fault.mend()

  expect((await child.result).text).toMatch(/state="completed">\nThe answer\.\n<\/subagent>/)
  expect(child.requests()).toHaveLength(1)
})

test("a rescued answer has its first half, also if no checkpoint of that half was stored", async () => {
  const root = await lab.root()
  const child = await hung(root, { background: false })
  const checkpoints = await faults.refuseWrites("kv", `instr(new.key, '${child.id}/draft/')`)
  await child.hanging.text("The first half.").received()
  const [{ data }] = child.events("session.step.started")
  const message = await faults.refuseWrites("session_message", `new.id = '${data.assistantMessageID}'`)
  child.hanging.end()
  await child.event("session.synthetic").finally(() => message.mend())

  await child.finish(" The second half.")
  const { text } = await child.result.finally(() => checkpoints.mend())
  expect(text).toContain("The first half. The second half.")
})
