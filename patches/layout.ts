import type { Layout } from "#exporter/source"

export const layout: Layout = {
  copied: {
    "packages/api/src/lineage.ts": "packages/schema/src/session-lineage.ts",
    "packages/api/src/subagent.ts": "packages/schema/src/subagent.ts",
    "packages/core/": "packages/core/",
    "packages/core/src/tool/": "packages/core/src/tool/plugin/",
    "packages/tui/src/": "packages/tui/src/feature-plugins/",
    "packages/tui/test/": "packages/tui/test/feature-plugins/subagents/",
  },
  described: {
    "packages/host/src/": "packages/core/src/",
    "packages/host/src/database.ts": "packages/core/src/database/database.ts",
    "packages/host/src/session-": "packages/core/src/session/",
    "packages/host/src/session-runner.ts": "packages/core/src/session/runner/index.ts",
    "packages/host/src/session-status-event.ts": "packages/schema/src/session-status-event.ts",
    "packages/host/src/subagent-job.ts": "packages/core/src/session/subagent-job.ts",
    "packages/host/src/tool-failure.ts": "@opencode/ai",
  },
  tests: ["packages/core/test", "packages/tui/test"],
  renamed: { "Bus.Event": "EventManifest.ServerEvent", "Config.Entry": "Entry" },
  imports: [
    'import type { Entry } from "@opencode/schema/config"',
    'import type { EventManifest } from "@opencode/schema/event-manifest"',
    'import { makeGlobalNode } from "@opencode/util/effect/app-node"',
    'import { Layer } from "effect"',
  ],
  extensionless: ["tui"],
}
