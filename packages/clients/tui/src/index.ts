// The TUI part of the plugin, which opencode loads when its server has loaded the other part.
import Subagents from "./subagents/plugin"

const FIRST = Symbol.for("opencode-supervise.tui")
const shared: typeof globalThis & { [FIRST]?: typeof Subagents } = globalThis

// opencode keeps the last plugin with an ID. In our binary that must be the built-in copy, which is loaded first and
// which opencode's own list of subagents reads.
export default (shared[FIRST] ??= Subagents)
