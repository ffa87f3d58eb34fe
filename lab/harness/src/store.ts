import { execFileSync } from "node:child_process"
import { stock } from "./binary"
import type { Sandbox } from "./sandbox"
import type { Json } from "./wire"

const script = `
  const db = new (require("bun:sqlite").Database)(process.env.DB)
  db.run("pragma busy_timeout = 10000")
  console.log(JSON.stringify(db.query(process.env.SQL).all()))`

/** Runs a statement on the sandbox's store. The official binary doubles as a Bun, and so as an SQLite client. */
export function sql({ sandbox }: { sandbox: Sandbox }, statement: string): Json[] {
  const env = { BUN_BE_BUN: "1", HOME: sandbox.home, DB: sandbox.database, SQL: statement }
  return JSON.parse(execFileSync(stock(), ["-e", script], { env, encoding: "utf8", maxBuffer: Infinity }))
}
