// Made store.jsonl, with the binary of the released commit 00b81f4: `npx tsx test/released/record.ts <binary>`.
// The file stands for what users have on disk, so it is not made again when the code changes.
import { writeFileSync } from "node:fs"
import { rules } from "#lab/config"
import { Faults } from "#lab/faults"
import { Lab } from "#lab/lab"
import { sql } from "#lab/store"
import { checkpointed } from "../notices/crash"
import { hung } from "../sessions"

async function halfWritten(root, description) {
  const child = await hung(root, { description })
  const input = `{"path":"out.md","content":"Input of the ${description} child`
  await child.hanging.text(`Text of the ${description} child.`).toolInput("write", input).received()
  await checkpointed(root.server.around, `Input of the ${description} child`)
  return child
}

async function play(lab) {
  const root = await lab.root()
  const done = await root.spawn({ description: "finished" })
  await done.call("read", { path: "missing.txt" })
  await done.finish("Answer of the finished child.")
  await done.result

  const rejected = await root.spawn({ description: "rejected", background: true })
  rejected.call("write", { path: "refused.txt", content: "" })
  await (await rejected.ask()).reject()
  await root.rested()

  await (await halfWritten(root, "cut")).interrupt()
  await root.rested()
  await halfWritten(root, "orphaned")

  const undelivered = await root.spawn({ description: "undelivered", background: true })
  const fault = await new Faults(lab).refuseWrites("session_inbox")
  await undelivered.finish("Answer of the undelivered child.")
  await lab.poll("its notice to fail", () => lab.sandbox.log().includes("the disk is full"))
  await lab.server.kill()
  await fault.mend()
}

/** opencode's own wording is left out: what it puts before a child's prompt, and its answer to a background launch. */
const ownWords = (key, value) =>
  key === "text"
    ? value.replace(/^.*\n(?=Do the task\.$)/, "").replace(/^[^<]*\(sessionID: \w+\)[^]*/, "Started.")
    : value

function dump(lab) {
  const tables = ["session_v2", "event_sequence", "session_message", "session_inbox", "job", "kv"]
  return tables.flatMap((table) =>
    sql(lab, `select * from ${table}`).map((row) => {
      if (row.data) row.data = JSON.stringify(JSON.parse(row.data), ownWords)
      const kept = ([column, value]) => value !== null && column !== "project_id" && column !== "directory"
      const set = Object.fromEntries(Object.entries(row).filter(kept))
      return `${JSON.stringify([table, set])}\n`
    }),
  )
}

await Lab.with({ binary: process.argv[2], config: rules("ask", "edit") }, async (lab) => {
  await play(lab)
  writeFileSync(new URL("store.jsonl", import.meta.url), dump(lab).join(""))
})
