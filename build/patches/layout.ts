import type { Layout } from "#exporter/source"

/** Marks our own delivery of results, which 2.3.0 does not need because it has an outbox for that. */
export const ownResults = {
  on: "2.2.5",
  because: "every subagent runs in the background here, and opencode's own outbox delivers its results",
} as const

export const layout: Layout = {
  copied: {
    "runtime/api/src/lineage.ts": "packages/schema/src/session-lineage.ts",
    "runtime/api/src/subagent.ts": "packages/schema/src/subagent.ts",
    "runtime/core/": "packages/core/",
    "runtime/core/src/tool/": "packages/core/src/tool/plugin/",
  },
  described: {
    "runtime/host/src/": "packages/core/src/",
    "runtime/host/src/app-node.ts": "@opencode/util/effect/app-node",
    "runtime/host/src/config-entry.ts": "packages/schema/src/config.ts",
    "runtime/host/src/database.ts": "packages/core/src/database/database.ts",
    "runtime/host/src/drizzle.ts": "drizzle-orm",
    "runtime/host/src/session-": "packages/core/src/session/",
    "runtime/host/src/session-runner.ts": "packages/core/src/session/runner/index.ts",
    "runtime/host/src/session-status-event.ts": "packages/schema/src/session-status-event.ts",
    "runtime/host/src/subagent-job.ts": "packages/core/src/session/subagent-job.ts",
    "runtime/host/src/global.ts": "@opencode/util/global",
    "runtime/host/src/tool-failure.ts": "@opencode/ai/effect",
  },
  // 2.3.0 runs every subagent in the background, and has this outbox for the results.
  upstream: (read) =>
    read("packages/core/src/session/execution/subagent-report.ts") === undefined ? "2.2.5" : "2.3.0",
  only: Object.fromEntries(
    [
      "adapter/restart",
      "adapter/runner",
      "delivery/intervention",
      "delivery/outcome",
      "delivery/progress",
      "delivery/recovery",
      "delivery/results",
      "policy/hold",
    ].map((name) => [`runtime/core/src/subagent/${name}.ts`, ownResults]),
  ),
  tests: ["runtime/core/test"],
  typedTests: [
    "runtime/core/test/subagent/read/files.test.ts",
    "runtime/core/test/subagent/read/passages.test.ts",
    "runtime/core/test/subagent/run/machine.test.ts",
    "runtime/core/test/subagent/store/draft.test.ts",
    "runtime/core/test/subagent/text.test.ts",
    "runtime/core/test/subagent/wiring.test.ts",
    "runtime/core/test/tool/supervise/input.test.ts",
  ],
  renamed: { "Bus.Event": "EventManifest.ServerEvent", "Config.Entry": "Entry" },
  imports: [
    'import type { Entry } from "@opencode/schema/config"',
    'import type { EventManifest } from "@opencode/schema/event-manifest"',
    'import { Layer } from "effect"',
  ],
}
