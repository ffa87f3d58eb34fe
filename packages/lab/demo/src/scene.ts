import { centPerToken, nesting, stallAfter } from "#lab/config"
import type { Lab, LabOptions } from "#lab/lab"
import type { Session } from "#lab/session"
import { startFile } from "#lab/writing"
import { invent, REPORT } from "./findings"

export const sceneStage: LabOptions = {
  config: [
    nesting,
    centPerToken,
    stallAfter("4 seconds"),
    { permissions: [{ action: "shell", resource: "npm *", effect: "ask" }] },
  ],
  files: { "src/orders.ts": "export const orders = []\n" },
}

/** Has a subagent's model call a tool, at a price. */
async function work(child: Session, cents: number, tool: string, input: object) {
  const step = await child.step()
  step.call(tool, input).end({ tokens: { input: 100, output: cents } })
}

/** A session with subagents that work, have finished and ask, and one that hangs in the middle of a file. */
export async function scene(lab: Lab) {
  const root = await lab.root({ title: "Prepare the release (scripted model)" })
  const start = (description: string, prompt: string, agent = "general", parent = root) =>
    parent.spawn({ description, prompt, agent, background: true })
  const read = { path: "src/orders.ts" }

  const done = await start("Find unused exports", "List the exports that nothing imports.", "explore")
  await work(done, 12, "read", read)
  await done.finish("Nothing imports `orders`.")
  await root.notice(done)

  const hung = await start("Audit the handlers", `Audit the request handlers, and write your findings to ${REPORT}.`)
  await work(hung, 35, "read", read)
  await work(hung, 49, "shell", { command: "sleep 1" })
  const findings = invent()
  const step = (await hung.step()).text("I have read the handlers, and will write the report.")
  startFile(step, REPORT).lines(["# Audit", ...findings])
  step.moreInput("\\n## What to fix first\\n\\nThe retries in orders.ts can charge a customer twice, because the")

  const manager = await start("Migrate the tests", "Move the tests to the new runner.", "manager")
  const worker = await start("Port the API tests", "Port test/api, and run it.", "general", manager)
  await work(worker, 140, "read", read)
  await work(worker, 1, "shell", { command: "sleep 3600", timeout: 4_000_000 })
  await manager.finish("The port is under way.")

  const asking = await start("Bump the version", "Prepare the next minor version.")
  await work(asking, 6, "read", read)
  await work(asking, 1, "shell", { command: "npm version minor" })
  await asking.ask()
  await root.notice(hung, { state: "stalled" })
  return { root, hung, findings }
}
