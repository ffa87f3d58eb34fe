export * as Database from "./database.js"

import { Context, type Effect } from "effect"
import type { SqlClient } from "effect/sql"
import { globalNode } from "./app-node.js"
import type { Column, SQL } from "./drizzle.js"

interface Query<Row> {
  readonly get: () => Effect.Effect<Row | undefined, Error>
  readonly all: () => Effect.Effect<Row[], Error>
}

export interface Interface {
  readonly db: {
    readonly $client: SqlClient.SqlClient
    readonly select: <Fields extends Record<string, Column<unknown>>>(
      fields: Fields,
    ) => {
      readonly from: (table: object) => {
        readonly where: (condition: SQL) => Query<{ [Name in keyof Fields]: Fields[Name]["_"]["data"] }>
      }
    }
  }
}

export class Service extends Context.Service<Service, Interface>()("@opencode/storage/Database") {}

export const node = globalNode(Service)
