import type { Layout } from "#exporter/source"

export const layout: Layout = {
  copied: {
    "patches/bridge/src/plugin/session-domain.ts": "packages/core/src/plugin/session-domain.ts",
    "patches/bridge/src/session/child-fork.ts": "packages/core/src/session/child-fork.ts",
    "patches/bridge/src/session/lineage.ts": "packages/core/src/session/lineage.ts",
    "patches/bridge/src/session/status-event.ts": "packages/core/src/session/status-event.ts",
  },
  described: {
    "patches/host/src/app-node.ts": "@opencode/util/effect/app-node",
    "patches/host/src/bus.ts": "packages/core/src/bus.ts",
    "patches/host/src/database.ts": "packages/core/src/database/database.ts",
    "patches/host/src/drizzle.ts": "drizzle-orm",
    "patches/host/src/session.ts": "packages/core/src/session.ts",
    "patches/host/src/session-event.ts": "packages/core/src/session/event.ts",
    "patches/host/src/session-sql.ts": "packages/core/src/session/sql.ts",
    "patches/host/src/session-status-event.ts": "packages/schema/src/session-status-event.ts",
  },
  renamed: { "Bus.Event": "EventManifest.ServerEvent" },
  imports: ['import type { EventManifest } from "@opencode/schema/event-manifest"'],
}
