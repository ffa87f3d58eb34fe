import { describe, expect, test } from "vitest"
import { ownLab, sharedLab } from "#lab/vitest"
import { finished, hung, problemsOf } from "../sessions"
import { bare, wrapped } from "./support"

// No later release can be run here. So 2.2.5 loads the plugin through another, which takes something away from it.

const withoutCall = (call) => {
  const [domain, name] = call.split(".")
  return `(ctx) => void (ctx.${domain} = { ...ctx.${domain}, ${name}: undefined })`
}

const withoutHooks = (...names) => `(ctx) => {
  for (const domain of ["session", "tool"]) {
    const { hook } = ctx[domain]
    ctx[domain] = { ...ctx[domain], hook: (name, handler) => hook(${JSON.stringify(names)}.includes(name) ? "gone" : name, handler) }
  }
}`

const withoutEvents = `(ctx) => {
  const { subscribe } = ctx.event
  ctx.event = { subscribe: () => Stream.map(subscribe(), (event) => ({ ...event, type: "v3." + event.type })) }
}`

/** A call in the foreground returns its answer, and one in the background returns at once and reports once. */
async function expectPlainCalls(root) {
  expect((await (await finished(root, "In front.")).result).text).toContain("In front.")
  const child = await hung(root)
  child.hanging.text("Behind.").end()
  await root.notice(child)
  await finished(root)
  expect(await root.notices()).toMatchObject([{ state: "completed", text: expect.stringContaining("Behind.") }])
  return child
}

const missed = async (lab, root) => (await problemsOf(lab, root))?.map(({ key }) => key)
const hasTools = (root) => root.requests().at(-1).tools.includes("session_status")

describe("without the call", async () => {
  const lab = await sharedLab(bare)

  test.each([
    ["session.hook", true],
    ["shell.hook", true],
    ["permission.assert", false],
    ["session.synthetic", false],
  ])("%s, subagents work and people are told", async (call, tools) => {
    const root = await wrapped(lab, withoutCall(call))
    await expectPlainCalls(root)
    expect([await missed(lab, root), hasTools(root)]).toEqual([[call], tools])
  })

  test("rpc.register, subagents and the tools work", async () => {
    const root = await wrapped(lab, withoutCall("rpc.register"))
    const child = await expectPlainCalls(root)
    expect((await root.call("session_messages", { sessionID: child.id })).text).toContain("Behind.")
  })
})

test("with all that 2.2.5 has, nothing is missed", async () => {
  const lab = await ownLab(bare)
  const root = await wrapped(lab, "() => {}")
  await expectPlainCalls(root)
  expect(await missed(lab, root)).toBeUndefined()
})

test("hooks that are never called are named, and subagents and the tools work", async () => {
  const lab = await ownLab(bare)
  const root = await wrapped(lab, withoutHooks("context", "http.response", "experimental.idle"))
  const child = await expectPlainCalls(root)
  expect(await missed(lab, root)).toEqual(["context", expect.stringContaining("http.response"), "experimental.idle"])
  expect((await root.call("session_messages", { sessionID: child.id })).text).toContain("Behind.")
})

test("without the hook that makes agents ask, nothing is deleted unasked", async () => {
  const lab = await ownLab(bare)
  const root = await wrapped(lab, withoutHooks("execute.before"))
  const child = await expectPlainCalls(root)
  expect(await missed(lab, root)).toEqual(["execute.before"])
  expect(await root.call("subagent_remove", { sessionID: child.id })).toMatchObject({
    error: true,
    text: expect.stringContaining("execute.before"),
  })
  expect(await root.children()).toHaveLength(3)
})

test("if the events have other names, subagents are left to opencode and people are told", async () => {
  const lab = await ownLab(bare)
  const root = await wrapped(lab, withoutEvents)
  await expectPlainCalls(root)
  expect(await missed(lab, root)).toEqual(["session.step.started"])
})
