import { Database } from "bun:sqlite"
import type { NodeOptions } from "./node"

// Running a subagent takes about fifty different statements. Bun keeps twenty, so ours would push opencode's out.
const STATEMENTS = 128

export function databaseNode(node: NodeOptions): NodeOptions {
  Database.MAX_QUERY_CACHE_SIZE = Math.max(Database.MAX_QUERY_CACHE_SIZE, STATEMENTS)
  return node
}
