import type { Layout } from "#exporter/source"

export const layout: Layout = {
  copied: {
    "packages/supervisor/src/subagent-contract.ts": "packages/core/src/tool/subagent-contract.ts",
    "patches/bridge/src/plugin/session-domain.ts": "packages/core/src/plugin/session-domain.ts",
    "patches/bridge/src/session/lineage.ts": "packages/core/src/session/lineage.ts",
    "patches/bridge/src/session/message-page.ts": "packages/core/src/session/message-page.ts",
    "patches/bridge/src/session/status-event.ts": "packages/core/src/session/status-event.ts",
    "patches/bridge/src/tool/subagent-control.ts": "packages/core/src/tool/plugin/subagent-control.ts",
  },
  described: {
    "patches/host/src/app-node.ts": "@opencode/util/effect/app-node",
    "patches/host/src/bus.ts": "packages/core/src/bus.ts",
    "patches/host/src/config.ts": "packages/core/src/config.ts",
    "patches/host/src/database.ts": "packages/core/src/database/database.ts",
    "patches/host/src/drizzle.ts": "drizzle-orm",
    "patches/host/src/entry-observer.ts": "packages/core/src/config/plugin/entry-observer.ts",
    "patches/host/src/flag.ts": "packages/core/src/flag.ts",
    "patches/host/src/instance.ts": "packages/core/src/instance/service.ts",
    "patches/host/src/job.ts": "packages/core/src/job.ts",
    "patches/host/src/plugin.ts": "packages/plugin/src/effect/plugin.ts",
    "patches/host/src/session.ts": "packages/core/src/session.ts",
    "patches/host/src/session-event.ts": "packages/core/src/session/event.ts",
    "patches/host/src/session-sql.ts": "packages/core/src/session/sql.ts",
    "patches/host/src/session-status-event.ts": "packages/schema/src/session-status-event.ts",
    "patches/host/src/session-store.ts": "packages/core/src/session/store.ts",
    "patches/host/src/tool-failure.ts": "@opencode/ai/effect",
  },
  renamed: { "Bus.Event": "EventManifest.ServerEvent" },
  imports: ['import type { EventManifest } from "@opencode/schema/event-manifest"'],
}
