import { afterAll, beforeEach } from "vitest"
import { attach } from "#lab/terminal"

/** Without the toasts and the footer, which cover parts of the sidebar for a time. */
export function configure(lab, settings = {}) {
  const plugins = ["-opencode.notifications", "-opencode.sidebar.footer"]
  lab.sandbox.write("~/.config/opencode/cli.json", JSON.stringify({ animations: false, plugins, ...settings }))
}

/** One TUI for a whole file, because it is slow to start. Each test finds its root without children. */
export async function sharedTui(lab, root) {
  configure(lab)
  const terminal = attach(lab, root)
  afterAll(() => terminal.close())
  beforeEach(async () => {
    for (const child of await root.children()) await child.remove()
    await root.idle()
    terminal.resize(140, 40)
    await terminal.shows((await root.info()).title, "sidebar")
    await terminal.hides(/^Subagents/m, "sidebar")
  })
  await terminal.shows((await root.info()).title, "sidebar")
  return terminal
}
