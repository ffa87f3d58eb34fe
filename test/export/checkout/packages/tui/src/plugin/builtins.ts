import type { Plugin } from "@opencode/plugin/tui"

const SidebarContext: Plugin.Definition = { id: "first", setup() {} }

export const builtins: Plugin.Definition[] = [SidebarContext, ...(process.env.TWICE ? [] : [])]
