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
  for (const domain of ["session", "tool", "permission"]) {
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

async function expectNoCheck(lab, root) {
  const child = await finished(root, "Mended.", { check: `touch ${lab.sandbox.path("checked")}` })
  expect(await child.result).toMatchObject({ error: false, text: expect.stringContaining("Mended.") })
  expect(lab.sandbox.read("checked")).toBeUndefined()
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

  test("tool.list, a check is not run, and the answer still arrives", async () => {
    const root = await wrapped(lab, withoutCall("tool.list"))
    await expectNoCheck(lab, root)
    expect(await missed(lab, root)).toEqual(["tool.list"])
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

test("without the hooks that apply permission rules, nothing is deleted unasked, and no check runs", async () => {
  const lab = await ownLab(bare)
  const root = await wrapped(lab, withoutHooks("execute.before", "evaluate"))
  const child = await expectPlainCalls(root)
  expect(await missed(lab, root)).toEqual(["evaluate", "execute.before"])
  expect(await root.call("subagent_remove", { sessionID: child.id })).toMatchObject({
    error: true,
    text: expect.stringContaining("execute.before"),
  })
  expect(await root.children()).toHaveLength(3)
  await expectNoCheck(lab, root)
})

test("if the events have other names, subagents are left to opencode and people are told", async () => {
  const lab = await ownLab(bare)
  const root = await wrapped(lab, withoutEvents)
  await expectPlainCalls(root)
  expect(await missed(lab, root)).toEqual(["session.step.started"])
})
