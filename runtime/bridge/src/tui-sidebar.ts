import Subagents from "../../tui/src/subagents/plugin"

export const plugin = () => Subagents
