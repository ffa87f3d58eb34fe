// A store as text: one `[table, row]` on each line. The table "file" holds the files that a row points to.
import { readFileSync } from "node:fs"
import { connect, sql } from "#lab/store"

const TABLES = ["session_v2", "event_sequence", "session_message", "session_inbox", "job", "kv"]
const SANDBOX = "<sandbox>"

/** opencode's own wording is left out: what it puts before a child's prompt, and its answer to a background launch. */
const ownWords = (key, value) =>
  key === "text"
    ? value.replace(/^.*\n(?=Do the task\.$)/, "").replace(/^[^<]*\(sessionID: \w+\)[^]*/, "Started.")
    : value

export function dump(lab) {
  const kept = ([column, value]) => value !== null && column !== "project_id" && column !== "directory"
  const rows = TABLES.flatMap((table) =>
    sql(lab, `select * from ${table}`).map((row) => {
      if (row.data) row.data = JSON.stringify(JSON.parse(row.data), ownWords)
      return [table, Object.fromEntries(Object.entries(row).filter(kept))]
    }),
  )
  const files = rows
    .flatMap(([table, row]) => (table === "kv" && JSON.parse(row.value).file) || [])
    .map((path) => ["file", { path, text: lab.sandbox.read(path) }])
  return [...rows, ...files]
    .map((row) => `${JSON.stringify(row).replaceAll(lab.sandbox.directory, SANDBOX)}\n`)
    .join("")
}

export const parse = (lab, file) =>
  readFileSync(file, "utf8")
    .replaceAll(SANDBOX, lab.sandbox.directory.replaceAll("\\", "/"))
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line))

/** Puts the rows into the lab's store while its server is down. */
export async function load(lab, rows) {
  const project = { project_id: (await (await lab.root()).info()).projectID, directory: lab.sandbox.project }
  await lab.server.stop()
  const literal = (value) => (typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : value)
  const store = connect(lab)
  for (const [table, fields] of rows) {
    const row = table === "session_v2" ? { ...fields, ...project } : fields
    if (table === "file") lab.sandbox.write(row.path, row.text)
    else await store.run(`insert into ${table} (${Object.keys(row)}) values (${Object.values(row).map(literal)})`)
  }
  store.close()
  await lab.restart()
}
