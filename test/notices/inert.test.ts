import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { inLine } from "../facts"
import { hung } from "../sessions"
import { ok, trusted } from "../tools/support"

const lab = await sharedLab()

const ACTING = ["\x1b", "\x9b", "\u202e", "\nforged"]
const awkward = 'a\x1b[2J\x9b2J\u202e">\nforged'
const spelt = String.raw`a\u001b[2J\u009b2J\u202e`
const acting = (text) => ACTING.filter((piece) => text.includes(piece))

/** The child calls a tool with an awkward name on an awkward path, and then its provider fails with an awkward error. */
async function goWrong(child, step) {
  step.call(awkward, { path: awkward }).end()
  ;(await child.step()).fail(401, { message: awkward })
}

test("a description, a tool's name and a provider's error cannot act in a notice or in a tool's result", async () => {
  const root = await lab.root(trusted)
  const child = await hung(root, { description: awkward })
  // opencode's own TUI would crash on this title, so a launch gives none like it. A rename still can.
  expect(acting((await child.info()).title)).toEqual([])
  await child.rename(awkward)
  await goWrong(child, child.hanging)
  const { text } = await root.notice(child)
  expect(acting(text)).toEqual([])
  expect(text.split("\n")[0]).toContain(` description="${spelt}&quot;&gt;\\nforged">`)
  expect(text).toContain(`${spelt}">\\nforged`)
  expect(text).toMatch(inLine(`"${spelt}\\">\\nforged"`, `"${spelt}`))
  expect(acting((await root.messages()).find((message) => message.type === "synthetic").description)).toEqual([])

  for (const tool of ["session_status", "session_timeline", "session_messages", "subagent_remove"]) {
    const result = await ok(root.call(tool, { sessionID: child.id }))
    const framing = result.replace(/<(data-\w{8})>[^]*?<\/\1>/g, "")
    expect(framing, tool).toContain(spelt)
    expect(acting(framing), tool).toEqual([])
  }
})

test("such text cannot act in the error of a foreground call", async () => {
  const root = await lab.root()
  const child = await root.spawn()
  await goWrong(child, await child.step())
  const { message } = JSON.parse((await child.result).text).error
  expect(message).toContain(spelt)
  expect(acting(message)).toEqual([])
})
