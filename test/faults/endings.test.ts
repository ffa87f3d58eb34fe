import { describe, expect, test } from "vitest"
import { nesting, rules } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { finished, hung } from "../sessions"

const lab = await sharedLab({
  config: [
    nesting,
    rules("allow", "subagent_cancel", "subagent_send"),
    rules("ask", "edit"),
    { providers: { lab: { models: { other: {} } } }, agents: { picky: { mode: "subagent", model: "lab/other" } } },
  ],
})

const ended = []

/** The snapshot, the last event and the tool agree on how the child's run ended. */
async function endsAs(root, child, outcome, ending) {
  await root.rested()
  const status = JSON.parse((await root.call("session_status", { sessionID: child.id })).text)
  for (const record of [await child.record(), await child.reaches("idle"), status]) {
    expect(record).toMatchObject({ state: "idle", outcome, model: "lab/m" })
    expect(record.ending).toEqual(ending)
  }
  ended.push({ child, ending })
}

describe.concurrent("the record says how the last run ended", () => {
  test("with an answer", async () => {
    const root = await lab.root()
    await endsAs(root, await finished(root), "succeeded", { reason: "completed" })
  })

  test.each([
    ["auth", 401, "Incorrect API key provided"],
    ["quota", 402, "Insufficient credits"],
    ["rate_limit", 429, "Rate limit reached"],
    ["overflow", 400, "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens."],
    ["provider", 500, "Internal server error"],
    ["other", 400, "Unknown parameter"],
  ])("with a failure of the cause %s, after a %i", async (cause, status, message) => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    lab.model.scriptedCompactions.add(child.id)
    child.respond((step) => step.fail(status, { message }))
    await root.notice(child)
    await endsAs(root, child, "failed", { reason: "failed", cause })
  })

  test("with the user's interrupt", async () => {
    const root = await lab.root()
    const child = await hung(root)
    await child.interrupt()
    await endsAs(root, child, "interrupted", { reason: "cancelled", by: "user" })
  })

  test("with the user's interrupt of the parent that waits for it", async () => {
    const root = await lab.root()
    const child = await hung(root, { background: false })
    await root.interrupt()
    await endsAs(root, child, "interrupted", { reason: "cancelled", by: "user" })
  })

  test("with an agent's cancel, also below the child that it names", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true, agent: "manager" })
    const grandchild = await hung(child)
    await root.call("subagent_cancel", { sessionID: child.id })
    for (const each of [child, grandchild])
      await endsAs(root, each, "interrupted", { reason: "cancelled", by: "agent" })
  })

  test("with a rejected ask", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    child.call("write", { path: "refused.txt", content: "" })
    await (await child.ask()).reject()
    await endsAs(root, child, "interrupted", { reason: "cancelled", by: "user", cause: "rejected" })
  })

  test("with a prompt that replaced it, until the next run has ended", async () => {
    const root = await lab.root()
    const child = await hung(root)
    await root.call("subagent_send", { sessionID: child.id, prompt: "Do this instead.", delivery: "interrupt" })
    await child.finish()
    await endsAs(root, child, "succeeded", { reason: "completed" })
    const endings = child.events("rpc.subagent.state").map((event) => event.data.ending)
    expect(endings).toContainEqual({ reason: "replaced", by: "agent" })
  })
})

test("a first run has no ending yet, and the record names the model of the child's agent", async () => {
  const child = await hung(await lab.root(), { agent: "picky" })
  const record = await child.record()
  expect(record).toMatchObject({ state: "running", model: "lab/other" })
  expect(record.ending).toBeUndefined()
})

test("after a crash, the run that it cut off says so, and each earlier ending is as it was", async () => {
  const child = await hung(await lab.root())
  await lab.restart()
  expect(await child.record()).toMatchObject({ state: "claimed", model: "lab/m", ending: { reason: "crash" } })
  for (const { child, ending } of ended) expect((await child.record()).ending).toEqual(ending)
})
