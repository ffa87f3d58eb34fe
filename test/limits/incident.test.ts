import { expect, test } from "vitest"
import { mending, playHeadless } from "#demo/mend"
import { PROTOCOLS } from "#lab/protocols"
import { ownLab } from "#lab/vitest"
import { inOrder, RESULT } from "../facts"

test.each(PROTOCOLS)("on %s, a headless run whose child hangs in its last write mends itself", async (protocol) => {
  const lab = await ownLab(mending)
  expect(await playHeadless(lab, protocol)).toEqual({
    code: 0,
    written: 40,
    parentRequests: 2,
    result: expect.stringMatching(inOrder('state="completed"', "I wrote 40 findings", RESULT.rescued)),
  })
  expect(lab.model.requests.all.at(-1).protocol).toBe(protocol)
})
