import { nesting, stallAfter } from "#lab/config"
import { Lab, type LabOptions } from "#lab/lab"
import type { Session } from "#lab/session"
import { attach } from "#lab/terminal"

export const crowdStage: LabOptions = {
  config: [nesting, stallAfter("2 seconds"), { permissions: [{ action: "shell", resource: "npm *", effect: "ask" }] }],
}

/** Gives a session a subagent in each of the common states. */
export async function crowd(root: Session) {
  const start = (description: string, agent = "general") => root.spawn({ description, agent, background: true })

  await start("Audit the handlers")
  const done = await start("Find unused exports", "explore")
  await done.finish()
  await root.notice(done)

  const manager = await start("Migrate the tests", "manager")
  const worker = await manager.spawn({ description: "Port the API tests", background: true })
  void worker.call("shell", { command: "sleep 600", timeout: 700_000 })
  const helper = await manager.spawn({ description: "Port the CLI tests", background: true })
  await helper.finish()
  await manager.notice(helper)
  manager.respond((step) => step.text("One port is under way.").end())
  await manager.idle()

  const retrying = await start("Update the changelog")
  ;(await retrying.step()).fail(429, { message: "Rate limit reached for this model and key", retryAfterMs: 90_000 })
  const asking = await start("Bump the version")
  void asking.call("shell", { command: "npm version minor" })
  await asking.ask()
}

/** Matches the sidebar once each of them has reached its state. */
export const SETTLED = /needs permission[^]*Audit the handlers.*\n +stalled[^]*retrying[^]*running · shell/

/** The subagents' section of a sidebar. */
export const section = (sidebar: string) => /^Subagents.*(\n.+)*/m.exec(sidebar)?.[0] ?? ""

/** The tree as the TUI of a binary draws it. */
export const capture = (binary: string) =>
  Lab.with({ ...crowdStage, binary }, async (lab) => {
    const root = await lab.root({ title: "Prepare the release" })
    await crowd(root)
    const terminal = attach(lab, root)
    const sidebar = await terminal.shows(SETTLED, "sidebar").finally(() => terminal.close())
    return section(sidebar)
  })
