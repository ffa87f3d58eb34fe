import { once } from "node:events"
import open from "open"
import { Lab } from "#lab/lab"
import { justAnswer } from "#lab/model"
import { findIn, REPORT, TOTAL } from "./findings"
import { writer } from "./rescue"
import { scene, sceneStage } from "./scene"

/** Opens the page on the scripted scene, and leaves the rescue to the person. It ends at Enter or Ctrl+C. */
export async function demoInBrowser(binary: string) {
  console.log("Starting a server in a temporary home, with a scripted model and five subagents.")
  const written = await Lab.with({ ...sceneStage, binary }, async (lab) => {
    const { hung } = await scene(lab)
    const write = writer()
    lab.model.respond((step) =>
      step.request.parentID && findIn(step.request.text).length > 0 ? write(step) : justAnswer(step),
    )
    const link = async () => {
      const { code, stdout, stderr } = await lab.run(["subagent", "open", hung.id, "--server", lab.server.url])
      if (code !== 0) throw new Error(stderr)
      return stdout.trim()
    }
    console.log(`\nThe page: ${await link()}\n`)
    if (process.stdout.isTTY) await open(await link()).catch(() => {})
    console.log(`"Audit the handlers" hangs in the middle of ${REPORT}. Save its draft, or fork it.`)
    console.log("Press Enter to end the demo.")
    await once(process.stdin, "data")
    process.stdin.destroy()
    return findIn(lab.sandbox.read(REPORT) ?? "").length
  })
  console.log(written > 0 ? `${written} of ${TOTAL} findings reached ${REPORT}.` : `Nobody wrote ${REPORT}.`)
  return true
}
