import { expect, test } from "vitest"
import { nesting } from "#lab/config"
import { faultFiles, Faults } from "#lab/faults"
import { sharedLab } from "#lab/vitest"
import { allStates } from "../notices/tree"
import { hung } from "../sessions"

// When opencode cannot store the result of a call, it announces no end of that call, and its step goes on.
const lab = await sharedLab({ config: nesting, files: faultFiles })
const faults = new Faults(lab)

/** Has a foreground child answer while the store refuses these writes of its parent's messages. */
async function answerUnstored(parent, when, failures) {
  const child = await hung(parent, { background: false })
  await parent.event("session.step.streamed")
  const own = `new.session_id = '${parent.id}'`
  // The notice is kept out until the parent's turn is over, so that only a wake-up has it read.
  const inbox = await faults.refuseWrites("session_inbox", own)
  const messages = await faults.refuseWrites("session_message", `${own} and ${when}`)
  child.hanging.text("The answer.").end()
  await messages.bitten(failures).finally(() => messages.mend())
  await parent.finish("I have no answer.").finally(() => inbox.mend())
  return child
}

test("a root whose call's result cannot be stored reads it as a notice, and its run ends", async () => {
  const root = (await lab.root()).hold()
  await root.prompt("Delegate.")
  const child = await answerUnstored(root, "instr(new.data, 'The answer.')", 1)

  expect((await root.finish()).request.news).toContain("The answer.")
  await root.ended()
  expect(await allStates(root, child)).toEqual(["completed"])
})

test("so does a subagent that is rescued because the end of its step could not be stored either", async () => {
  const root = await lab.root()
  const manager = await root.spawn({ agent: "manager", background: true })
  const child = await answerUnstored(manager, "true", 2)

  expect((await manager.finish("Now I have it.")).request.text).toContain("The answer.")
  expect(await allStates(manager, child)).toEqual(["completed"])
  expect(await root.notices(manager)).toMatchObject([{ text: expect.stringContaining("Now I have it.") }])
})
