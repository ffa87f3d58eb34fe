export * as Database from "./database.js"

import { Context } from "effect"
import type { SqlClient } from "effect/sql"
import { globalNode } from "./app-node.js"

export interface Interface {
  readonly db: { readonly $client: SqlClient.SqlClient }
}

export class Service extends Context.Service<Service, Interface>()("@opencode/storage/Database") {}

export const node = globalNode(Service)
