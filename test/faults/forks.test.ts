import { expect, test } from "vitest"
import { faultFiles, Faults } from "#lab/faults"
import { sharedLab } from "#lab/vitest"
import { finished } from "../sessions"

// A fork makes its copy and then prompts it. This plugin holds it between the two.
const holding = `export default {
  id: "holding",
  async setup(ctx) {
    await ctx.session.hook("prompt", (event) => (event.prompt.text.endsWith("Hold.") ? new Promise(() => {}) : undefined))
  },
}`
const lab = await sharedLab({ files: { ...faultFiles, ".opencode/plugins/holding.js": holding } })

const fork = (source, prompt) => lab.http.rpc("subagent", "fork", { sessionID: source.id, prompt })
const children = async (root) => (await root.children()).map(({ id }) => id)

test("a copy that a crash left without its prompt is gone at the next start, and no other is", async () => {
  const root = await lab.root()
  const source = await finished(root)
  const working = lab.session((await fork(source, "Go on.")).sessionID)
  await working.step()
  fork(source, "Hold.").catch(() => {})
  await lab.poll("the copy", async () => (await children(root)).length === 3)
  const later = lab.session((await fork(source, "Go on.")).sessionID)
  await later.finish()
  await root.notice(later)

  const other = await lab.serve()
  expect(await other.session(root.id).children()).toHaveLength(4)
  await other.kill()

  await lab.restart()
  expect(await children(root)).toEqual([source.id, working.id, later.id])
  expect(await root.notices()).toMatchObject([{ childID: later.id }])
})

test("a fork whose prompt cannot be stored fails, and leaves no copy", async () => {
  const root = await lab.root()
  const source = await finished(root)
  const fault = await new Faults(lab).refuseWrites("session_inbox")
  await expect(fork(source, "Go on.").finally(() => fault.mend())).rejects.toThrow()
  expect(await children(root)).toEqual([source.id])
  expect(await root.notices()).toEqual([])
})
