import { expect, test } from "vitest"
import { rules } from "#lab/config"
import { modelOn } from "#lab/protocols"
import { sharedLab } from "#lab/vitest"
import { ADVICE, inLine, REFUSAL } from "../facts"
import { finished, hung, rootWith } from "../sessions"
import { ok, range, refused, statusOf, trusted } from "../tools/support"
import { completes, follow, narrow } from "./support"

const lab = await sharedLab()
const OTHER = modelOn("anthropic")

async function failed(root, status, input = {}) {
  const child = await hung(root, input)
  child.respond((step) => step.fail(status))
  child.hanging.fail(status)
  const { text } = await root.notice(child, { state: "error" })
  child.respond()
  await root.idle()
  return { child, text }
}

test.for([402, 401, 500])(
  "after a %i, the result and the hint name the parent's model, on which the child finishes",
  async (status) => {
    const root = await lab.root()
    const { child, text } = await failed(root, status, { model: OTHER })
    expect(ADVICE.onlyUser.test(text)).toBe(status !== 500)
    expect(text).toContain((await statusOf(root, child)).hint)
    await follow(root, child, text)
    expect((await completes(root, child)).protocol).toBe("chat")
    expect((await child.record()).model).toBe(modelOn("chat"))
  },
)

test("on the parent's own model, a spent quota is left to the user, and no other model is picked", async () => {
  const root = await lab.root()
  const { child, text } = await failed(root, 402)
  expect(text).toMatch(ADVICE.addCredit)
  await follow(root, child, text)
  expect((await completes(root, child)).protocol).toBe("chat")
})

test("a fork takes another model, and leaves its source's alone", async () => {
  const root = await lab.root()
  const { child } = await failed(root, 402)
  const fork = await root.launch("subagent_fork", {
    sessionID: child.id,
    prompt: "Go.",
    model: OTHER,
    background: true,
  })
  expect((await completes(root, fork)).protocol).toBe("anthropic")
  expect((await child.record()).model).toBe(modelOn("chat"))
})

test("a model that is unknown, misspelt or forbidden is refused with those that there are, and nothing starts", async () => {
  const policies = [{ action: "provider.use", resource: OTHER.split("/")[0], effect: "deny" }]
  const root = await rootWith(lab, "forbidden", { experimental: { policies } })
  const child = await finished(root)
  for (const tool of ["subagent_send", "subagent_fork"]) {
    const call = (model) => refused(root.call(tool, { sessionID: child.id, prompt: "Go.", model }))
    for (const model of ["lab/none", "sonnet", OTHER])
      expect(await call(model)).toMatch(inLine(REFUSAL.unavailable, "lab/m"))
    expect(await call("lab/m#none")).toMatch(inLine("lab/m#none", "variant", "lab/m"))
  }
  expect([child.requests().length, (await root.children()).length]).toEqual([1, 1])
})

test.for([
  ["one long output", 1, 48_000],
  ["many short ones", 12, 6_000],
])("a child that overflowed with %s is finished by the fork that its result names", async ([name, reads, size]) => {
  const directory = `overflow-${reads}`
  lab.sandbox.write(
    `${directory}/big.txt`,
    range(size / 100)
      .map(() => "x".repeat(99))
      .join("\n"),
  )
  const root = await rootWith(lab, directory, { compaction: { auto: false } })
  const child = await hung(root, { prompt: `Survive ${name}.` })
  const limit = child.hanging.request.bytes + 0.9 * reads * size
  const read = (step) => step.call("read", { path: "big.txt" }).end()
  narrow(lab, child, limit, read)
  read(child.hanging)
  const { text } = await root.notice(child, { state: "error" })
  expect(text).toContain((await statusOf(root, child)).hint)

  const request = await completes(root, await follow(root, child, text))
  expect(request.text).toContain(`Survive ${name}.`)
  expect(request.bytes).toBeLessThan(limit - 0.3 * reads * size)
  expect(request.text.includes("xxx")).toBe(reads > 1)
})

test("when the first prompt was too long, the advice is a new child", async () => {
  const root = await rootWith(lab, "first", { compaction: { auto: false } })
  const child = await hung(root)
  child.hanging.fail(400, { message: "prompt is too long" })
  const next = await follow(root, child, (await root.notice(child)).text)
  expect(next.id).not.toBe(child.id)
  await completes(root, next)
})

test("`before` leaves out that message and all after it, and refuses what is no such message", async () => {
  const root = await lab.root()
  const child = await finished(root, "First answer.")
  await finished(root, "Second answer.", { sessionID: child.id, prompt: "Second prompt." })
  const prompts = (await child.messages()).filter((message) => message.type === "user")
  const input = { sessionID: child.id, prompt: "Branch.", background: true }
  const { text } = await completes(root, await root.launch("subagent_fork", { ...input, before: prompts[1].id }))
  expect(text).toContain("First answer.")
  expect(text).not.toContain("Second")
  const foreign = (await root.messages())[0].id
  for (const before of ["nonsense", foreign])
    expect(await refused(root.call("subagent_fork", { ...input, before }))).toMatch(
      inLine('"before"', child.id, before),
    )
  const [first] = await child.messages()
  expect(await refused(root.call("subagent_fork", { ...input, before: first.id }))).toMatch(
    inLine(first.id, REFUSAL.emptyCopy),
  )
  expect(await root.children()).toHaveLength(2)
})

test("a tool that the parent lacks is never named, and what is named works", async () => {
  const root = await lab.root(rules("deny", "subagent_read", "subagent_cancel"))
  const { child, text } = await failed(root, 400)
  const running = await hung(root)
  const texts = [
    text,
    (await running.result).text,
    await ok(root.call("subagent_fork", { sessionID: running.id, prompt: "Go.", background: true })),
  ]
  expect(texts.join()).not.toMatch(/session_[a-z]+|subagent_(wait|cancel)/)
  await follow(root, child, text)
  await completes(root, child)
})

test("a withdrawal that finds nothing names the status tool only to a parent that has it", async () => {
  async function withdraw(permissions) {
    const root = await lab.root({ permissions: [...trusted.permissions, ...permissions] })
    const child = await finished(root)
    return (await root.call("subagent_cancel", { sessionID: child.id, inboxID: "msg_none" })).text
  }
  expect(await withdraw([])).toContain("session_status")
  expect(await withdraw(rules("deny", "subagent_read").permissions)).not.toMatch(/session_[a-z]+/)
})
