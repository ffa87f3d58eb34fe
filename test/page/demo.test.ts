import { spawn } from "node:child_process"
import { once } from "node:events"
import { expect, onTestFinished, test } from "vitest"
import { project } from "#build/binary"
import { sharedBrowser, sharedLab } from "#lab/vitest"
import { button, heading } from "./support"

const lab = await sharedLab({ serve: false })
const browser = await sharedBrowser(lab)

test("`demo --web` links to the hung child, and a fork made on the page writes every finding", async () => {
  const demo = spawn(process.execPath, ["scripts/run.js", "demo", "--web"], { cwd: project })
  onTestFinished(() => void demo.kill())
  const output = { text: "" }
  for (const stream of [demo.stdout, demo.stderr]) stream.on("data", (data) => (output.text += data))
  const [link] = await lab.poll(
    "the demo's link",
    () => /http:\S+(?=\n)/.exec(output.text) ?? (demo.exitCode !== null && expect.unreachable(output.text)),
  )

  const page = await browser.visit(link, { signIn: "none" })
  await heading(page, "Audit the handlers").waitFor()
  await button(page, "Fork…").click()
  await button(page, "Fork").click()
  await page.getByText("I wrote 40 findings").waitFor()
  demo.stdin.write("\n")
  expect(await once(demo, "close")).toEqual([0, null])
  expect(output.text).toContain("40 of 40 findings reached audit.md.")
})
