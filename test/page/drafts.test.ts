import { expect, test } from "vitest"
import { sharedBrowser, sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { at, draftOf, region, save, writing } from "./support"

const lab = await sharedLab()
const browser = await sharedBrowser(lab)

test("the page saves the most complete try at a file, and marks it once the file is written whole", async () => {
  const child = await writing(await lab.root(), "Audit", "audit.md", ["The first finding.", "The last finding."])
  const page = await browser.visit(at(child))
  await draftOf(page).getByText("The last finding.").waitFor()
  await child.hanging.cut()
  const file = startFile(await child.step(), "audit.md").lines(["# Anew"])
  await page.getByLabel("Part").waitFor()
  expect((await save(page)).content).toBe("The first finding.\nThe last finding.\n")

  file.finish().end()
  await child.finish()
  await region(page, "Half-written work").getByText("stale").waitFor()
})
