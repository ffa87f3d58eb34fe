import type { Layout } from "#exporter/source"

export const layout: Layout = {
  copied: {
    "runtime/core/src/plugin/session-domain.ts": "packages/core/src/plugin/session-domain.ts",
    "runtime/core/src/session/child-fork.ts": "packages/core/src/session/child-fork.ts",
    "runtime/core/src/session/lineage.ts": "packages/core/src/session/lineage.ts",
    "runtime/core/src/session/status-event.ts": "packages/core/src/session/status-event.ts",
  },
  described: {
    "runtime/host/src/app-node.ts": "@opencode/util/effect/app-node",
    "runtime/host/src/bus.ts": "packages/core/src/bus.ts",
    "runtime/host/src/database.ts": "packages/core/src/database/database.ts",
    "runtime/host/src/drizzle.ts": "drizzle-orm",
    "runtime/host/src/session.ts": "packages/core/src/session.ts",
    "runtime/host/src/session-event.ts": "packages/core/src/session/event.ts",
    "runtime/host/src/session-sql.ts": "packages/core/src/session/sql.ts",
    "runtime/host/src/session-status-event.ts": "packages/schema/src/session-status-event.ts",
  },
  renamed: { "Bus.Event": "EventManifest.ServerEvent" },
  imports: ['import type { EventManifest } from "@opencode/schema/event-manifest"'],
}
