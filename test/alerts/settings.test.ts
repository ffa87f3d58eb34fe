import { expect, test } from "vitest"
import { alertAt, centPerToken, merge, nesting, stallAfter } from "#lab/config"
import { needs, sharedLab } from "#lab/vitest"
import { inLine, inOrder, number, PROBLEM } from "../facts"
import { finished, problemsOf, rootWith } from "../sessions"

const global = merge(nesting, alertAt({ looping: 2 }))
const lab = await sharedLab({ files: { "~/.config/opencode/opencode.json": JSON.stringify(global) } })

const problems = (root) => problemsOf(lab, root)

test("a project's settings merge with the global ones, and do not hide the global depth", async () => {
  const root = await rootWith(lab, "project", merge(alertAt({ slow: "1h" }), stallAfter("1h")))
  const child = await root.spawn({ agent: "manager", background: true })
  const grandchild = await child.spawn({ background: true })
  for (const _ of [1, 2]) (await grandchild.step()).call("read", { path: "gone.md" }).end()
  expect((await child.notice(grandchild)).text).toMatch(inOrder('kind="looping"', inLine(/\bread\b/, number(2))))
})

needs("config")("a wrong value is in the snapshot with its key and an example, and the rest applies", async () => {
  const root = await rootWith(lab, "wrong", alertAt({ slow: 600, steps: 1 }))
  const key = "experimental.subagent_supervision.alerts.slow"
  const expected = [{ key, refuses: false, message: expect.stringContaining('"slow": "10 minutes"') }]
  expect(await problems(root)).toEqual(expected)
  const child = await root.spawn({ background: true })
  ;(await child.step()).call("read", { path: "." }).end()
  expect((await root.notice(child)).text).toContain('kind="spending"')
})

needs("config")("a wrong subagentToolStreaming is in the snapshot too, and a word for true is not", async () => {
  const streaming = (value) => ({ settings: { subagentToolStreaming: value } })
  const providers = { "lab-gateway": streaming("always"), lab: streaming("on") }
  const key = "providers.lab-gateway.settings.subagentToolStreaming"
  expect(await problems(await rootWith(lab, "streaming", { providers }))).toEqual([
    { key, refuses: false, message: expect.stringMatching(inLine(key, '"always"', "true", "false")) },
  ])
})

test("a cost that the user set is a problem only on a model with no price", async () => {
  const free = await rootWith(lab, "free", alertAt({ cost: 2 }))
  const priced = await rootWith(lab, "priced", merge(alertAt({ cost: 2 }), centPerToken))
  const unset = await lab.root()
  for (const root of [free, priced, unset]) await finished(root)
  expect(await problems(free)).toMatchObject([
    { message: expect.stringMatching(inLine("alerts.cost", "lab/m", PROBLEM.noPrice)) },
  ])
  expect([await problems(priced), await problems(unset)]).toEqual([undefined, undefined])
})
