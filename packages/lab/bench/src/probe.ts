import fs from "node:fs"
import type { Lab } from "#lab/lab"

/** A plugin that reports, on SIGUSR2, what only code inside the server can see. */
export const probeFiles = {
  ".opencode/plugins/probe.js": `
    import { heapStats } from "bun:jsc"
    import { Database } from "bun:sqlite"
    import { renameSync, writeFileSync } from "node:fs"

    // A heap snapshot does not show the keys of a Map, so collections are noted as they get a session ID for a key.
    const noted = new WeakSet()
    const collections = []
    function watch(prototype, method) {
      const original = prototype[method]
      prototype[method] = function (key, value) {
        if (typeof key === "string" && key.startsWith("ses_") && !noted.has(this)) {
          noted.add(this)
          collections.push(new WeakRef(this))
        }
        return original.call(this, key, value)
      }
    }

    function report() {
      const home = process.env.HOME
      using store = new Database(home + "/.local/share/opencode/opencode.db", { readonly: true })
      const stored = store.query("select key || value as text from kv").all().map((row) => row.text)
      Bun.gc(true)
      const { heapSize, protectedObjectTypeCounts } = heapStats()
      const timers = protectedObjectTypeCounts.Timeout ?? 0
      const keys = collections.flatMap((weak) => [...(weak.deref()?.keys() ?? [])].filter((key) => typeof key === "string"))
      writeFileSync(home + "/probe.tmp", JSON.stringify({ heap: heapSize, timers, keys, stored }))
      renameSync(home + "/probe.tmp", home + "/probe.json")
    }

    watch(Map.prototype, "set")
    watch(Set.prototype, "add")
    process.on("SIGUSR2", report)
    export default { id: "bench.probe", setup() {} }`,
}

export interface Probe {
  /** Bytes of JavaScript heap after a full collection. */
  heap: number
  timers: number
  /** The keys of each live Map and Set that has had a session ID for a key. */
  keys: string[]
  /** Each row of the key-value table, where plugins keep their storage. */
  stored: string[]
}

export async function probe(lab: Lab): Promise<Probe> {
  if (!lab.server.pid) throw new Error("The server is not running")
  fs.rmSync(lab.sandbox.path("~/probe.json"), { force: true })
  process.kill(lab.server.pid, "SIGUSR2")
  return JSON.parse(await lab.poll("the probe's report", () => lab.sandbox.read("~/probe.json")))
}
