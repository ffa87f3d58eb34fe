import { expect, test } from "vitest"
import { section } from "#demo/tree"
import { centPerToken } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { hung } from "../sessions"
import { sharedTui } from "./shared"

const settings = (subagent_supervision) => JSON.stringify({ experimental: { subagent_supervision } })

const lab = await sharedLab({ config: centPerToken, files: { "opencode.json": settings({}) } })
const root = await lab.root({ title: "The root" })
const tui = await sharedTui(lab, root)

const costing = (dollars) => ({ tokens: { input: 1, output: dollars * 100 } })
const spawn = (description) => root.spawn({ description, background: true })

test("a row shows its alert, what was seen and what the child has cost", async () => {
  const spender = await spawn("Spend")
  ;(await spender.step()).call("read", { path: "." }).end(costing(6))
  const looper = await spawn("Loop")
  for (let turn = 0; turn < 5; turn++) (await looper.step()).call("read", { path: "gone.md" }).end(costing(0))
  const shown = section(await tui.shows(/looping[^]*spending/, "sidebar"))
  expect(shown.split("\n")).toEqual([
    "Subagents 2 · $6.00",
    "! Loop                        general",
    "  looping",
    expect.stringMatching(/read.* 5 /),
    "$ Spend               general · $6.00",
    "  spending",
    expect.stringContaining("$6.00"),
  ])
  await looper.finish()
  await tui.hides("looping", "sidebar")
})

test("the child that cost most stays in a tree that has no room for all", async () => {
  const dear = await spawn("The dear one")
  ;(await dear.step()).text("Done.").end(costing(4))
  await root.notice(dear)
  tui.resize(140, 24)
  for (const name of ["A", "B", "C", "D", "E"]) await hung(root, { description: name })
  expect(await tui.shows(/Subagents 6[^]*more/, "sidebar")).toMatch(/✓ The dear one +general · \$4\.00/)
})

test("a wrong setting is shown above the prompt until it is corrected", async () => {
  lab.sandbox.write("opencode.json", settings({ alerts: { slow: 600 } }))
  await tui.shows("experimental.subagent_supervision.alerts.slow is 600")
  lab.sandbox.write("opencode.json", settings({}))
  await tui.hides("subagent_supervision")
})
