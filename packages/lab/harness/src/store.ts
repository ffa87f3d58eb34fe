import { execFileSync, spawn } from "node:child_process"
import { createInterface } from "node:readline"
import { stock } from "./binary"
import type { Sandbox } from "./sandbox"
import type { Json } from "./wire"

const open = `
  const db = new (require("bun:sqlite").Database)(process.env.DB)
  db.run("pragma busy_timeout = 10000")`
const script = `${open}
  console.log(JSON.stringify(db.query(process.env.SQL).all()))`
const session = `${open}
  for await (const line of console) if (line) console.log(JSON.stringify(db.query(JSON.parse(line)).all()))`

/** Runs a statement on the sandbox's store. The official binary doubles as a Bun, and so as an SQLite client. */
export function sql({ sandbox }: { sandbox: Sandbox }, statement: string): Json[] {
  const env = { BUN_BE_BUN: "1", HOME: sandbox.home, DB: sandbox.database, SQL: statement }
  return JSON.parse(execFileSync(stock(), ["-e", script], { env, encoding: "utf8", maxBuffer: Infinity }))
}

/** A connection of another process, which stays open between statements and so can hold a lock. */
export function connect({ sandbox }: { sandbox: Sandbox }) {
  const env = { BUN_BE_BUN: "1", HOME: sandbox.home, DB: sandbox.database }
  const client = spawn(stock(), ["-e", session], { cwd: sandbox.project, env, stdio: ["pipe", "pipe", "inherit"] })
  const answers = createInterface({ input: client.stdout })[Symbol.asyncIterator]()
  return {
    async run(statement: string): Promise<Json[]> {
      client.stdin.write(`${JSON.stringify(statement)}\n`)
      const answer = await answers.next()
      if (answer.done) throw new Error(`The store refused: ${statement}`)
      return JSON.parse(answer.value)
    },
    close: () => void client.stdin.end(),
  }
}
