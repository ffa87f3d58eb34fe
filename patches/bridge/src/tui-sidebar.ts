import type { Plugin } from "@opencode/plugin/tui"
import Subagents from "#tui/index"
import { runningLabel } from "#tui/subagents/label"
import { hostPrompt } from "#tui/subagents/prompt"
import { found } from "./stock/store"

const NOTICE_MS = 60_000

/** The TUI covers what was printed before it started, so it repeats what was said about the store. */
const StoreNotice: Plugin.Definition = {
  id: "opencode.supervise.store",
  setup(context) {
    if (found.notice) context.ui.toast.show({ message: found.notice, variant: "info", duration: NOTICE_MS })
  },
}

export function plugins() {
  hostPrompt.worded = true
  return [Subagents, StoreNotice]
}

export const label = (_stock: string, host: { readonly entry: { readonly sessionID: string } }) =>
  runningLabel(host.entry.sessionID)
