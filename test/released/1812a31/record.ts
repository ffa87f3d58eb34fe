// Made store.jsonl, with the binary of the released commit 1812a31: `npx tsx test/released/1812a31/record.ts <binary>`.
// The file stands for what users have on disk, so it is not made again when the code changes.
import { writeFileSync } from "node:fs"
import { Faults } from "#lab/faults"
import { Lab } from "#lab/lab"
import { checkpointed } from "../../notices/crash"
import { hung } from "../../sessions"
import { dump } from "../rows"
import { REPORT } from "./report"

async function play(lab) {
  const root = await lab.root()
  const cut = await hung(root, { description: "cut" })
  await cut.hanging.text("Text of the cut child.").toolInput("write", '{"path":"cut.md","content":"Half of').received()
  await checkpointed(lab, "Half of")
  await cut.interrupt()
  await root.rested()

  const packed = await hung(root, { description: "packed" })
  await packed.hanging.toolInput("write", `{"path":"report.md","content":"${REPORT}`).received()
  await checkpointed(lab, '"packed":')

  const shell = await hung(root, { description: "shell" })
  shell.hanging.call("shell", { command: "echo Printed $((6 * 7)); sleep 600" }).end()
  await checkpointed(lab, '"command":')
  await checkpointed(lab, '"file":')

  const undelivered = await root.spawn({ description: "undelivered", background: true })
  const fault = await new Faults(lab).refuseWrites("session_inbox")
  await undelivered.finish("Answer of the undelivered child.")
  await lab.poll("its notice to fail", () => lab.sandbox.log().includes("the disk is full"))
  await lab.server.kill()
  await fault.mend()
}

await Lab.with({ binary: process.argv[2] }, async (lab) => {
  await play(lab)
  writeFileSync(new URL("store.jsonl", import.meta.url), dump(lab))
})
