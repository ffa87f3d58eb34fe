import { expect, test } from "vitest"
import { nesting } from "#lab/config"
import { PROTOCOLS } from "#lab/protocols"
import { sharedLab } from "#lab/vitest"
import { fork, hungOn, transcript } from "./cuts"

const lab = await sharedLab({ config: [nesting, { experimental: { subagent_depth: 2 } }] })

test.each(PROTOCOLS)(
  "on %s, a child whose finished step holds only reasoning can be forked and continued",
  async (on) => {
    const root = await lab.root()
    const child = await hungOn(root, on)
    child.hanging.reasoning("I wonder.").end()
    // That is no answer, so it is sent back.
    await child.finish()
    await root.notice(child)
    const copy = await fork(root, child)
    await copy.finish()
    expect((await root.notice(copy)).state).toBe("completed")
    await root.call("subagent_send", { sessionID: child.id, prompt: "Go on." })
    await child.finish()
    expect((await root.notice(child, { nth: 2 })).state).toBe("completed")
  },
)

test.each(PROTOCOLS)("on %s, reasoning that was cut stays readable, and is not replayed", async (on) => {
  const root = await lab.root()
  const child = await hungOn(root, on)
  await child.hanging.reasoning("A private thought").received()
  const replayed = async (session) => JSON.stringify((await session.finish()).request.body).includes("private thought")
  expect(await replayed(await fork(root, child))).toBe(false)

  await child.interrupt()
  await root.notice(child)
  expect(await replayed(await fork(root, child))).toBe(false)
  await root.call("subagent_send", { sessionID: child.id, prompt: "Go on." })
  expect(await replayed(child)).toBe(false)
  expect(await transcript(root, child)).toContain("A private thought")
})

test.each(["anthropic", "responses"])("on %s, the reasoning of a finished call is still replayed", async (on) => {
  const root = await lab.root()
  const child = await hungOn(root, on)
  const { request } = await child.call("read", { path: "missing.md" }, child.hanging.reasoning("A signed thought"))
  expect(JSON.stringify(request.body)).toContain("A signed thought")
})

/** A request without the marks that say how far to cache, which move on with each step. */
const unmarked = (body) =>
  JSON.parse(JSON.stringify(body, (key, value) => (key === "cache_control" ? undefined : value)))

test.each([
  ["anthropic", "messages"],
  ["responses", "input"],
])("on %s, a root's fork of its grandchild repeats the source's prompt, under its cache key", async (on, history) => {
  const root = await lab.root()
  const manager = await root.spawn({ background: true, agent: "manager" })
  const source = await hungOn(manager, on)
  const { request } = await source.call("read", { path: "missing.md" }, source.hanging.reasoning("Hm."))
  await (await source.step()).text("Half").received()

  const first = await fork(root, source)
  const second = await fork(root, first)
  for (const copy of [first, second]) {
    const { request: copied } = await copy.step()
    const [before, after] = [request, copied].map(({ body }) => unmarked(body))
    expect({ ...after, [history]: after[history].slice(0, before[history].length) }).toEqual(before)
    expect(copied.headers).toMatchObject({ "x-session-affinity": manager.id, "x-parent-session-id": root.id })
  }
})

test("a fork that is further from the depth limit than its source gets the supervision tools, so its prompt differs", async () => {
  const root = await lab.root()
  const manager = await root.spawn({ background: true, agent: "manager" })
  const source = await hungOn(manager, "anthropic", { agent: "manager" })
  const { request } = await (await fork(root, source)).step()
  expect([source.hanging.request, request].map(({ tools }) => tools.includes("subagent_fork"))).toEqual([false, true])
})
