// OPENCODE_PASSWORD=... bun status-light.ts <server URL> <ID of any session in the tree>
import { setTimeout } from "node:timers/promises"
import { OpenCode } from "@opencode/client"
import { isSubagentEvent, Subagent } from "opencode-supervise"

const [baseUrl = "", sessionID = ""] = process.argv.slice(2)
const authorization = `Basic ${Buffer.from(`opencode:${process.env.OPENCODE_PASSWORD}`).toString("base64")}`
const client = OpenCode.make({ baseUrl, headers: { authorization } })
const labels = { needs_input: "needs input", working: "working", idle: "done" }

let shown = ""
function show(label: string) {
  if (label === shown) return
  shown = label
  console.log(process.stdout.isTTY ? `\x1b]2;${label}\x07${label}` : label)
}

async function follow() {
  let tree: Subagent.Tree | undefined
  for await (const event of client.event.subscribe()) {
    // Once the stream is open, no change after the snapshot can be missed.
    if (event.type === "server.connected") tree = (await client.rpc(Subagent.Rpc).snapshot({ sessionID })).tree
    if (isSubagentEvent(event, "tree") && event.data.rootSessionID === tree?.rootSessionID) tree = event.data
    if (tree) show(labels[tree.state])
  }
}

while (true) {
  await follow().catch((error) => shown === "offline" || console.error(error.message))
  show("offline")
  await setTimeout(500)
}
