// Copy to .opencode/plugins/salvage.ts.
import { randomUUID } from "node:crypto"
import { mkdir, writeFile } from "node:fs/promises"
import path from "node:path"
import { Plugin } from "@opencode/plugin"
import { Subagent } from "opencode-supervise"

export default Plugin.define({
  id: "salvage",
  setup(ctx) {
    const subagents = ctx.rpc(Subagent.Rpc)
    const folder = path.join(ctx.location.directory, ".opencode", "salvaged")

    async function salvage(sessionID: string) {
      const { parts } = await subagents.recover({ sessionID })
      const files = parts.filter((part) => part.kind === "file" && !part.stale)
      if (files.length === 0) return
      await mkdir(folder, { recursive: true })
      // A model chose `file.path`, so it is never written to.
      for (const file of files) await writeFile(path.join(folder, `${sessionID}-${randomUUID()}.txt`), file.content)
      await subagents.fork({ sessionID, prompt: "Write the whole file, starting from what you already have." })
      await subagents.cancel({ sessionIDs: [sessionID] })
    }

    return subagents.events.on("state", async ({ data, location }) => {
      // A copy that stalls too is left to its parent.
      if (location?.directory === ctx.location.directory && data.state === "stalled" && !data.forkedFrom)
        await salvage(data.sessionID).catch(console.error)
    })
  },
})
