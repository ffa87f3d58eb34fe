import { describe, expect, test } from "vitest"
import { ownLab, sharedLab } from "#lab/vitest"
import { allNotices } from "../notices/tree"
import { finished, hung } from "../sessions"

const lab = await sharedLab()

describe("a child that has answered one prompt and is interrupted in the next, queued one", () => {
  async function interrupted(background) {
    const root = await lab.root()
    const child = await hung(root, { background })
    await child.prompt("Prompt B.", { delivery: "queue" })
    child.hanging.text("Answer A.").end()
    await (await child.step()).text("Half of B").received()
    await child.interrupt()
    return { root, child }
  }

  test("has the finished answer in its notice", async () => {
    const { root, child } = await interrupted(true)
    await root.notice(child)
    expect(await allNotices(root, child)).toMatchObject([
      { state: "cancelled", text: expect.stringContaining("Answer A.") },
    ])
  })

  test("has it in the result of a foreground call", async () => {
    const { child } = await interrupted(false)
    expect((await child.result).request.news).toContain("Answer A.")
  })
})

test("with the state plugin turned off, each run's result still arrives", async () => {
  const own = await ownLab({ config: { plugins: ["-opencode.subagent.state"] } })
  const root = await own.root()
  const foreground = await finished(root, "Answer 1.")
  expect((await foreground.result).text).toContain("Answer 1.")

  const child = await root.spawn({ background: true })
  const starts = [
    () => {},
    () => root.call("subagent_send", { sessionID: child.id, prompt: "Once more." }),
    () => child.prompt("And for the user."),
  ]
  for (const [index, start] of starts.entries()) {
    await start()
    await child.finish(`Answer ${index + 2}.`)
    const told = (request) => request.sessionID === root.id && request.news.includes(`Answer ${index + 2}.`)
    await own.model.requests.until(told, { what: `the root to be woken with answer ${index + 2}` })
    await root.idle()
  }
  expect(await root.notices(child)).toHaveLength(3)
})
