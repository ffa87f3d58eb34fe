import type { Layout } from "#exporter/source"

export const layout: Layout = {
  copied: {
    "runtime/api/src/lineage.ts": "packages/schema/src/session-lineage.ts",
    "runtime/api/src/subagent.ts": "packages/schema/src/subagent.ts",
    "runtime/core/": "packages/core/",
    "runtime/core/src/tool/": "packages/core/src/tool/plugin/",
    "runtime/tui/src/": "packages/tui/src/feature-plugins/",
    "runtime/tui/test/": "packages/tui/test/feature-plugins/subagents/",
    "runtime/view/src/": "packages/tui/src/feature-plugins/subagents/shared/",
    "runtime/view/test/": "packages/tui/test/feature-plugins/subagents/",
  },
  described: {
    "runtime/host/src/": "packages/core/src/",
    "runtime/host/src/app-node.ts": "@opencode/util/effect/app-node",
    "runtime/host/src/database.ts": "packages/core/src/database/database.ts",
    "runtime/host/src/drizzle.ts": "drizzle-orm",
    "runtime/host/src/session-": "packages/core/src/session/",
    "runtime/host/src/session-runner.ts": "packages/core/src/session/runner/index.ts",
    "runtime/host/src/session-status-event.ts": "packages/schema/src/session-status-event.ts",
    "runtime/host/src/subagent-job.ts": "packages/core/src/session/subagent-job.ts",
    "runtime/host/src/global.ts": "@opencode/util/global",
    "runtime/host/src/tool-failure.ts": "@opencode/ai",
  },
  // 2.3.0 runs every subagent in the background, and has this outbox for the results.
  upstream: (read) =>
    read("packages/core/src/session/execution/subagent-report.ts") === undefined ? "2.2.5" : "2.3.0",
  only: {},
  tests: ["runtime/core/test", "runtime/tui/test", "runtime/view/test"],
  typedTests: ["runtime/core/test/tool/supervise/input.test.ts"],
  renamed: { "Bus.Event": "EventManifest.ServerEvent", "Config.Entry": "Entry" },
  imports: [
    'import type { Entry } from "@opencode/schema/config"',
    'import type { EventManifest } from "@opencode/schema/event-manifest"',
    'import { Layer } from "effect"',
  ],
  extensionless: ["tui"],
}
