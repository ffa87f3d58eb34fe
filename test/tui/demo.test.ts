import { createRequire } from "node:module"
import { fileURLToPath } from "node:url"
import { expect, onTestFinished, test } from "vitest"
import { built } from "#lab/binary"
import { KEYS, Terminal } from "#lab/terminal"
import { ownLab } from "#lab/vitest"

test("the demo plays the rescue in the TUI, and waits for the person to answer the ask", async () => {
  const lab = await ownLab({ serve: false })
  const tsx = createRequire(import.meta.url).resolve("tsx")
  const args = ["--import", tsx, fileURLToPath(new URL("play.ts", import.meta.url)), built()]
  const terminal = new Terminal(lab, args, { binary: process.execPath })
  onTestFinished(() => terminal.close())

  await terminal.shows('Stop the general subagent "Audit the handlers"')
  await terminal.shows(/! Audit the handlers +general\n +stalled/, "sidebar")
  terminal.type(KEYS.enter)
  await terminal.shows("stopped", "sidebar")
  await terminal.shows("audit.md has 40 findings.")

  terminal.type("\x03") // ctrl+c
  await terminal.shows("40 of 40 findings reached audit.md, and the hung child was stopped.")
  expect(await terminal.exited).toBe(0)
})
