import { describe, expect, test } from "vitest"
import { rules } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { RESULT } from "../facts"
import { bare, results, rpc, supervised, wrapped } from "./support"

const commands = { review: { template: "Review it.", agent: "general", subagent: true } }
const lab = await sharedLab({ ...bare, config: [rules("allow", "subagent_cancel"), { commands }] })

const impatient = { stall_timeout: "2 seconds" }

/** The notices as the root's model was last shown them. */
const shown = (root) =>
  root
    .requests()
    .at(-1)
    .messages.filter(({ role }) => role === "user")
    .map(({ content }) => JSON.stringify(content))
    .filter((text) => /ses_/.test(text))

// opencode reports these children itself, and no plugin can stop it.
const launches = {
  async "a command"(options) {
    const root = await supervised(lab, options)
    await lab.http.post(`/session/${root.id}/command`, { name: "review", text: "" })
    const [child] = await lab.until("the child", () => root.children().then((all) => all.length && all))
    return { root, child, step: await child.step() }
  },
  async "the user's move to the background"(options) {
    const root = await supervised(lab, options)
    const child = await root.spawn()
    const step = await child.step()
    await lab.http.post(`/session/${root.id}/background`)
    await child.result
    return { root, child, step }
  },
}

function reportsOnce(launch) {
  test("has one result, which the parent's model reads in our words", async () => {
    const { root, child, step } = await launch({})
    startFile(step, "report.md").lines(["The first finding"])
    await step.cut()
    await child.finish("I wrote it.")
    await root.notice(child)
    expect(await results(lab, root)).toMatchObject([{ state: "completed", delivered: true }])
    expect(shown(root)).toEqual([expect.stringMatching(/I wrote it\.[^]*report\.md/)])
  })

  test("is rescued, and the parent's model is not told that it was cancelled", async () => {
    const { root, child, step } = await launch(impatient)
    startFile(step.mute(), "report.md").lines(["The first finding"])
    expect((await child.finish("I wrote it.")).request.news).toContain("The first finding")
    await root.notice(child, { state: "completed" })
    expect((await results(lab, root)).filter(({ state }) => state === "completed")).toHaveLength(1)
    expect(shown(root).at(-1)).toMatch(RESULT.rescued)
    expect(root.requests().filter(({ text }) => /cancelled/i.test(text))).toEqual([])
  })
}

describe.each(Object.keys(launches))("a child of %s", (name) => reportsOnce(launches[name]))

test("nor is it told so of such a child that a message interrupts", async () => {
  const { root, child } = await launches["the user's move to the background"]({})
  await rpc(lab, root, "send", { sessionID: child.id, prompt: "Be brief.", delivery: "interrupt", by: "user" })
  await root.notice(child, { state: "cancelled" })
  await child.finish("I wrote it.")
  await root.notice(child, { state: "completed" })
  await results(lab, root)
  expect(root.requests().filter(({ text }) => /cancelled/i.test(text))).toEqual([])
})

// From 2.3 the tool has no `background`, and opencode reports each launch. Its outbox also reports runs that the tool
// did not start, which 2.2.5 cannot be made to do.
describe("where every subagent is in the background, a child", () => {
  const later = `(ctx) => ctx.tool.transform((editor) => editor.update("subagent", (tool) => {
    const { input: { fields: { background, ...fields } }, execute } = tool
    tool.input = Schema.Struct(fields)
    tool.execute = (input, context) => execute({ ...input, background: true }, context)
  }))`

  async function launch(options) {
    const root = await wrapped(lab, later, options)
    const child = await root.spawn()
    expect(await child.result).toMatchObject({ error: false, metadata: { status: "running" } })
    return { root, child, step: await child.step() }
  }

  reportsOnce(launch)

  test("is forked into the background, so that no call returns what opencode also reports", async () => {
    const { root, child } = await launch({})
    const fork = await root.launch("subagent_fork", { sessionID: child.id, prompt: "Go on." })
    expect((await fork.result).metadata).toMatchObject({ status: "running" })
  })
})
