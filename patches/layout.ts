import type { Layout } from "#exporter/source"

export const layout: Layout = {
  copied: {
    "packages/bridge/src/plugin/session-domain.ts": "packages/core/src/plugin/session-domain.ts",
    "packages/bridge/src/session/child-fork.ts": "packages/core/src/session/child-fork.ts",
    "packages/bridge/src/session/lineage.ts": "packages/core/src/session/lineage.ts",
    "packages/bridge/src/session/status-event.ts": "packages/core/src/session/status-event.ts",
  },
  described: {
    "packages/host/src/app-node.ts": "@opencode/util/effect/app-node",
    "packages/host/src/bus.ts": "packages/core/src/bus.ts",
    "packages/host/src/database.ts": "packages/core/src/database/database.ts",
    "packages/host/src/drizzle.ts": "drizzle-orm",
    "packages/host/src/session.ts": "packages/core/src/session.ts",
    "packages/host/src/session-event.ts": "packages/core/src/session/event.ts",
    "packages/host/src/session-sql.ts": "packages/core/src/session/sql.ts",
    "packages/host/src/session-status-event.ts": "packages/schema/src/session-status-event.ts",
  },
  renamed: { "Bus.Event": "EventManifest.ServerEvent" },
  imports: ['import type { EventManifest } from "@opencode/schema/event-manifest"'],
}
