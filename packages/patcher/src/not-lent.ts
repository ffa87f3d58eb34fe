// What the supervisor uses of this package, which opencode has and does not lend to plugins.
export { isContextOverflow } from "@opencode/ai"
