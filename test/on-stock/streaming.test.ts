import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { hungOn } from "../providers/cuts"
import { bare, supervised } from "./support"

const lab = await sharedLab(bare)

/** Whether each request of a new child on Claude asks for half-written calls, if they meet these errors in turn. */
async function asked(root, ...statuses) {
  const child = await hungOn(root, "anthropic")
  const answer = (step) => (statuses.length > 0 ? step.fail(statuses.shift()) : step.text("Done.").end())
  child.respond(answer)
  answer(child.hanging)
  await root.notice(child)
  return child.requests().map(({ body }) => body.tools[0].eager_input_streaming === true)
}

test.each([[[400]], [[500, 500, 500]]])("after %j, the option is left out if that helps", async (statuses) => {
  const root = await supervised(lab)
  expect(await asked(root, ...statuses)).toEqual([...statuses.map(() => true), false])
  expect(await asked(root)).toEqual([false])
})

test("an error that has another cause does not turn the option off", async () => {
  const root = await supervised(lab)
  expect(await asked(root, 400, 400)).toEqual([true, false])
  expect(await asked(root, 500)).toEqual([true, true])
  expect(await asked(root, 400)).toEqual([true, false])
  expect(await asked(root)).toEqual([true])
})
