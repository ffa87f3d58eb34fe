import { expect, test } from "vitest"
import { KEYS } from "#lab/terminal"
import { sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { hung } from "../sessions"
import { sharedTui } from "./shared"

const lab = await sharedLab()
const root = await lab.root({ title: "The root" })
const tui = await sharedTui(lab, root)

test("an opened child shows the most complete try at a file, and marks it once the file is written whole", async () => {
  const child = await hung(root, { description: "Audit" })
  startFile(child.hanging, "audit.md").lines(["The first finding.", "The last finding."])
  await child.hanging.cut()
  const file = startFile(await child.step(), "audit.md").lines(["# Anew"])
  await lab.poll("the second try", async () =>
    JSON.stringify(await lab.http.rpc("subagent", "recover", { sessionID: child.id })).includes("# Anew"),
  )
  await tui.shows("Audit", "sidebar")
  tui.type("\x18o")
  await tui.shows(/Subagents +esc/)
  tui.type(KEYS.enter)
  expect(await tui.shows(/Draft · write audit.md/)).toMatch(/Draft · write audit.md · 2 lines[^]*The last finding\./)

  file.finish().end()
  await child.step()
  await child.interrupt()
  await tui.shows(/Draft · write audit.md · 2 lines · stale/)
})
