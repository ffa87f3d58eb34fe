import { rmSync } from "node:fs"
import { expect, test } from "vitest"
import { mending, playHeadless } from "#demo/mend"
import { PROTOCOLS } from "#lab/protocols"
import { sharedLab } from "#lab/vitest"

const lab = await sharedLab(mending)

test.each(PROTOCOLS)("on %s, a headless run whose child hangs in its last write mends itself", async (protocol) => {
  rmSync(lab.sandbox.path("audit.md"), { force: true })
  expect(await playHeadless(lab, protocol)).toEqual({
    code: 0,
    written: 40,
    parentRequests: 2,
    result: expect.stringMatching(/state="completed"[^]*I wrote 40 findings[^]*Automatic rescue/),
  })
  expect(lab.model.requests.all.at(-1).protocol).toBe(protocol)
})
