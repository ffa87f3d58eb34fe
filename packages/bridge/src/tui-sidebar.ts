import { runningLabel } from "#tui/subagents/label"
import Subagents from "../../clients/tui/src/subagents/plugin"
import { found } from "./stock/store"

const NOTICE_MS = 60_000

export const plugin = (): typeof Subagents => ({
  ...Subagents,
  setup(context) {
    // The TUI covers what was printed before it.
    if (found.notice) context.ui.toast.show({ message: found.notice, variant: "info", duration: NOTICE_MS })
    return Subagents.setup(context)
  },
})

export const label = (_stock: string, host: { readonly entry: { readonly sessionID: string } }) =>
  runningLabel(host.entry.sessionID)
