import { expect, test } from "vitest"
import { rules } from "#lab/config"
import { sql } from "#lab/store"
import { sharedLab } from "#lab/vitest"
import { inLine, number, ORIGINAL } from "../facts"
import { halfWritten, saved, work } from "./crash"
import { allStates } from "./tree"

const lab = await sharedLab({ config: rules("allow", "subagent_cancel", "subagent_remove") })
const others = {}

test.each(["serve", "serve --service"])(
  "a second server (%s) reads and forks the first one's child, and refuses to change it",
  async (command) => {
    const root = await lab.root()
    const child = await halfWritten(root)
    await saved(lab, child)
    const stored = () => [
      sql(lab, `select * from session_v2 where id = '${child.id}'`),
      sql(lab, `select * from session_message where session_id = '${child.id}'`),
      sql(lab, `select * from kv where instr(key, '${child.id}')`),
    ]
    const before = stored()

    const second = (others[command] = await lab.serve({ service: command !== "serve" }))
    const there = second.session(root.id)
    const sessionID = child.id
    expect((await second.session(sessionID).record()).state).toBe("claimed")
    expect((await there.call("session_messages", { sessionID })).text).toMatch(work(child))
    for (const tool of ["subagent", "subagent_send", "subagent_cancel", "subagent_remove"]) {
      const prompt = { prompt: "Stop.", agent: "general", description: "Again", background: true }
      const input = { sessionID, ...(!/cancel|remove/.test(tool) && prompt) }
      const refused = await there.call(tool, input)
      expect([tool, refused.error, refused.text]).toEqual([tool, true, expect.stringMatching(number(lab.server.pid))])
    }
    const fork = await there.launch("subagent_fork", { sessionID, prompt: "Go on." })
    expect((await fork.finish()).request.text).toMatch(work(child))
    expect((await fork.result).text).toMatch(inLine(sessionID, ORIGINAL.elsewhere))
    expect(stored()).toEqual(before)
    expect(child.requests()).toHaveLength(1)

    child.hanging.moreInput('"}').end()
    await child.finish()
    expect(await allStates(root, child)).toEqual(["completed"])
  },
)

test("a wait ends when the other server dies, and the child can then be taken over", async () => {
  const root = await lab.root()
  const child = await halfWritten(root)
  const second = others.serve ?? (await lab.serve())
  const there = second.session(root.id)
  const waiting = there.call("subagent_wait")
  await there.event("session.tool.progress")
  await lab.server.kill()
  expect((await waiting).text).toContain("claimed")

  await there.call("subagent_send", { sessionID: child.id, prompt: "Go on." })
  await second.session(child.id).finish()
  expect(await allStates(there, child)).toEqual(["completed"])
})
