import { runningLabel } from "#tui/subagents/label"
import Subagents from "../../clients/tui/src/subagents/plugin"

export const plugin = () => Subagents

export const label = (_stock: string, host: { readonly entry: { readonly sessionID: string } }) =>
  runningLabel(host.entry.sessionID)
