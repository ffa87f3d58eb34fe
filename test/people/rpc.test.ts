import { describe, expect, test } from "vitest"
import { nesting } from "#lab/config"
import { importChild } from "#lab/import"
import { sharedLab } from "#lab/vitest"
import { pages } from "#view/pages"
import { finished, hung } from "../sessions"

const lab = await sharedLab({ config: nesting })
const rpc = (method, input) => lab.http.rpc("subagent", method, input)
const refusal = (method, input) =>
  rpc(method, input).then(
    () => expect.unreachable(),
    (error) => error.body,
  )
const recovered = (child, length = 1) =>
  lab.poll("the draft", async () => {
    const { parts } = await rpc("recover", { sessionID: child.id })
    return parts.length >= length && parts
  })

describe("reading", () => {
  test("trees has the unfinished trees, and with all the others too", async () => {
    const [busy, done, lonely] = [await lab.root(), await lab.root(), await lab.root()]
    await hung(busy)
    await finished(done)
    await done.rested()
    const ids = async (input) => (await rpc("trees", input)).trees.map((tree) => tree.sessionID)
    expect(await ids({})).toEqual([busy.id])
    expect(await ids({ all: true })).toEqual([done.id, busy.id])
    expect((await rpc("trees", {})).trees[0].tree).toMatchObject({ state: "working", active: 1 })
    expect((await rpc("find", { id: lonely.id })).sessions).toEqual([])
  })

  test("with all, the pages of trees have each tree once, the last active first", async () => {
    const roots = await Promise.all(Array.from({ length: 51 }, () => lab.root()))
    // An import counts as activity, so the times are later. Many are equal, and the first page ends among those.
    const timeOf = (index) => Date.UTC(2100) + Math.floor(index / 20)
    await Promise.all(
      roots.map((root, index) => importChild(root, [], { time: { created: 1, updated: 1, idle: timeOf(index) } })),
    )
    const trees = (await pages((cursor) => rpc("trees", { all: true, cursor }))).flatMap((page) => page.trees)
    const order = trees.map((tree) => roots.findIndex((root) => root.id === tree.sessionID)).filter((at) => at >= 0)
    expect(new Set(order).size).toBe(51)
    expect(order.map(timeOf)).toEqual([...roots.keys()].map(timeOf).toReversed())
  })

  test("find takes the start or the end of an ID, and no wildcard", async () => {
    const root = await lab.root()
    const child = await finished(root)
    for (const id of [child.id, child.id.slice(-8), child.id.slice(4, 20)])
      expect((await rpc("find", { id })).sessions).toMatchObject([{ sessionID: child.id, parentID: root.id }])
    for (const id of ["%", ""]) expect((await rpc("find", { id })).sessions).toEqual([])
  })

  test("messages and timeline go back page by page", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true, prompt: "Audit it." })
    await child.call("read", { path: "missing.txt" })
    await child.finish("All done.")
    const all = async (method, key, cursor?) => {
      const page = await rpc(method, { sessionID: child.id, limit: 1, cursor })
      return [...(page.cursor ? await all(method, key, page.cursor) : []), ...page[key]]
    }
    const blocks = await all("messages", "blocks")
    expect(blocks).toEqual((await rpc("messages", { sessionID: child.id })).blocks)
    expect(blocks.map((block) => block.text).join()).toMatch(/Audit it.*missing.txt.*All done/s)
    expect(await all("timeline", "entries")).toMatchObject([
      { kind: "subagent_run", status: "succeeded" },
      { kind: "tool_call", name: "read", status: "failed" },
    ])
    expect((await rpc("timeline", { sessionID: root.id })).entries).toHaveLength(2)
    expect(await refusal("messages", { sessionID: child.id, cursor: "x" })).toMatchObject({ type: "invalid" })
  })

  test.each([
    ["write", '{"path":"a.md","content":"one\\n\\"tw', { kind: "file", path: "a.md", content: 'one\n"tw' }],
    ["edit", '{"path":"a.md","oldString":"x","newString":"y\\nz', { kind: "fragment", path: "a.md", content: "y\nz" }],
    ["patch", '{"patchText":"*** Update File: a\\n+x', { kind: "fragment", content: "*** Update File: a\n+x" }],
    ["shell", '{"command":"ls', { kind: "input", content: '{"command":"ls' }],
  ])("recover gives a half-written %s", async (tool, input, part) => {
    const child = await hung(await lab.root())
    await child.hanging.text("Here it is.").toolInput(tool, input).received()
    expect(await recovered(child, 2)).toMatchObject([
      { kind: "text", content: "Here it is." },
      { tool, ...part },
    ])
  })

  test("recover finds a cut write behind a second try, and behind a later answer", async () => {
    const child = await hung(await lab.root())
    child.hanging.toolInput("write", '{"path":"a.md","content":"forty items')
    await recovered(child)
    await child.hanging.cut()
    const again = await child.step()
    await again.text("Once more.").received()
    expect(await recovered(child, 2)).toMatchObject([{ content: "forty items" }, { content: "Once more." }])
    again.end()
    await child.idle()
    expect(await recovered(child)).toMatchObject([{ content: "forty items" }])
  })

  test("a child that finished has nothing to recover", async () => {
    const child = await finished(await lab.root())
    expect(await rpc("recover", { sessionID: child.id })).toEqual({ parts: [] })
  })
})

describe("the parent learns once who did what", () => {
  const told = async (root, child) => {
    await root.notice(child)
    await root.rested()
    const notices = await root.notices(child)
    expect(notices).toHaveLength(1)
    return notices[0]
  }

  test.each(["steer", "interrupt"])("a message to a background child (%s) is named in its result", async (delivery) => {
    const root = await lab.root()
    const child = await hung(root)
    const sent = await rpc("send", { sessionID: child.id, prompt: "Only the tests.", delivery, by: "user" })
    expect(sent).toMatchObject({ sessionID: child.id, delivery })
    if (delivery === "steer") child.hanging.text("First.").end()
    await child.finish("Tests done.")
    const deed = delivery === "steer" ? "" : "interrupt"
    expect((await told(root, child)).text).toMatch(new RegExp(`Tests done.*user.*${deed}.*Only the tests`, "s"))
  })

  test("an interrupted foreground child returns to the same call", async () => {
    const root = await lab.root()
    const child = await hung(root, { background: false })
    await rpc("send", { sessionID: child.id, prompt: "Go on.", delivery: "interrupt" })
    await child.finish("Went on.")
    expect((await child.result).text).toMatch(/Went on\..*plugin.*interrupt.*Go on\./s)
    await root.rested()
    expect(await root.notices()).toEqual([])
  })

  test("a message to an idle child brings a result of its own", async () => {
    const root = await lab.root()
    const child = await finished(root)
    await rpc("send", { sessionID: child.id, prompt: "One more.", by: "user" })
    await child.finish("More.")
    expect((await told(root, child)).text).toMatch(/More\..*user.*One more\./s)
  })

  test("a fork has the draft, and wakes the source's parent with its result", async () => {
    const root = await lab.root()
    const child = await hung(root)
    await child.hanging.text("Half of it").received()
    const forked = await rpc("fork", { sessionID: child.id, prompt: "Finish." })
    expect(forked.source).toEqual({ sessionID: child.id, state: "running" })
    const copy = lab.session(forked.sessionID)
    const step = await copy.step()
    expect(step.request.text).toContain("Half of it")
    step.text("All of it.").end()
    await lab.until("the parent to read it", async () => (await root.notices(copy))[0]?.delivered)
    expect((await root.notices()).map((notice) => notice.text)).toEqual([
      expect.stringMatching(new RegExp(`All of it.*plugin.*${child.id}.*Finish`, "s")),
    ])
    expect(await copy.record()).toMatchObject({ parentID: root.id, forkedFrom: child.id })
  })

  test("a cancel is reported, and the record says who", async () => {
    const root = await lab.root()
    const child = await hung(root)
    const { stopped } = await rpc("cancel", { sessionIDs: [child.id], by: "user" })
    expect(stopped.sessions).toEqual([child.id])
    expect((await told(root, child)).state).toBe("cancelled")
    expect((await child.record()).ending).toEqual({ reason: "cancelled", by: "user" })
  })

  test("removing a background child says that it is gone", async () => {
    const root = await lab.root()
    const child = await hung(root)
    expect((await rpc("remove", { sessionIDs: [child.id], by: "user" })).removed).toEqual([child.id])
    expect((await told(root, child)).text).toMatch(/user.*(delet|remov)/)
  })

  test("removing a foreground child says so in its call", async () => {
    const root = await lab.root()
    const child = await hung(root, { background: false })
    await rpc("remove", { sessionIDs: [child.id] })
    expect((await child.result).text).toMatch(/plugin.*(delet|remov)/)
    await root.rested()
    expect(await root.notices()).toEqual([])
  })

  test("removing a finished child tells the parent without waking it", async () => {
    const root = await lab.root()
    const child = await finished(root, "Done.", { background: true })
    await told(root, child)
    await rpc("remove", { sessionIDs: [child.id], by: "user" })
    await root.rested()
    expect((await root.notices(child)).slice(1)).toMatchObject([
      { delivered: false, text: expect.stringContaining("The user deleted") },
    ])
  })
})

test("a refusal is tagged, names no tool, and changes nothing", async () => {
  const root = await lab.root()
  const child = await hung(root)
  const refusals = [
    await refusal("cancel", { sessionIDs: [child.id, "ses_none"] }),
    await refusal("remove", { sessionIDs: [root.id] }),
    await refusal("send", { sessionID: child.id, prompt: " " }),
  ]
  expect(refusals.map((each) => each.type)).toEqual(["not_found", "not_found", "invalid"])
  expect(JSON.stringify(refusals)).not.toMatch(/(session|subagent)_[a-z]/)
  expect(await child.record()).toMatchObject({ state: "running", pendingInbox: 0 })
})
