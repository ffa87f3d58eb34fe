import { LabBrowser } from "#lab/browser"
import { Lab } from "#lab/lab"
import { scene, sceneStage } from "./scene"

/** Saves a picture of the page as it opens on the scripted scene: at the subagent that hangs. */
export const screenshot = (binary: string, path: string) =>
  Lab.with({ ...sceneStage, binary }, async (lab) => {
    const browser = await LabBrowser.start(lab)
    try {
      await scene(lab)
      const page = await browser.visit("/subagents", { viewport: { width: 1180, height: 750 } })
      await page.getByRole("group", { name: "Draft" }).getByText("What to fix first").waitFor()
      await page.getByRole("table", { name: "Its own work" }).waitFor()
      await page.screenshot({ path })
    } finally {
      await browser.stop()
    }
  })
