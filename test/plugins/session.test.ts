import { OpenCode } from "@opencode/client"
import { describe, expect, test } from "vitest"
import { nesting } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { asking, eventfulRun, lineage, settled, trees } from "../events/stream"
import { packageFiles } from "./package"
import { flavours, probe, probeFiles } from "./probe"

const lab = await sharedLab({ config: [nesting, asking], files: { ...packageFiles, ...probeFiles } })
const client = OpenCode.make({ baseUrl: lab.server.url, headers: lab.http.headers })

await Promise.all(flavours.map((flavour) => probe(lab, flavour).seen()))
const { root, child, grandchild } = await eventfulRun(lab)
const run = lab.events
  .since(0)
  .filter((event) => event.data.rootSessionID || event.metadata?.lineage || event.data.sessionID === root.id)
const messages = await grandchild.messages()

// HTTP sends null for a field that an Effect value leaves undefined.
const withoutNulls = (value) => JSON.parse(JSON.stringify(value, (_, part) => part ?? undefined))
const ids = (items) => items.map((item) => item.id)

/** A child that hangs in a step, with two prompts queued. */
async function busyChild() {
  const parent = await lab.root()
  const busy = await parent.spawn({ background: true })
  await parent.idle()
  const step = await busy.step()
  const queued = [
    await busy.prompt("First.", { delivery: "queue" }),
    await busy.prompt("Second.", { delivery: "queue" }),
  ]
  return { parent, busy, step, queued }
}

test("the HTTP endpoint forks into a child too, and refuses a parent that does not exist", async () => {
  const parent = await lab.root()
  const fork = (parentID) => lab.http.post(`/session/${grandchild.id}/fork`, { parentID })
  const { data } = await fork(parent.id)
  expect(ids(await parent.children())).toEqual([data.id])
  await expect(fork("ses_unknown")).rejects.toMatchObject({ status: 404 })
  await parent.remove()
})

describe.each(flavours)("a plugin in the %s flavour", (flavour) => {
  const plugin = probe(lab, flavour)

  async function expectSame(path, route, input) {
    const value = await plugin.call(path, input)
    expect(withoutNulls(value)).toEqual(withoutNulls(await route(input)))
    return value
  }

  test("gets the events of the HTTP stream, in its order, with lineage and ancestry", async () => {
    const seen = await lab.poll("the plugin to catch up", async () => {
      const seen = await plugin.seen()
      return ids(seen.events).includes(run.at(-1).id) && seen.trees.some((tree) => tree.state === "idle") && seen
    })
    const got = seen.events.filter((event) => ids(run).includes(event.id))
    const brief = ({ id, type, metadata, data }) => ({ id, type, metadata, ...(/^rpc|status/.test(type) && { data }) })
    const ours = (event) => event.type.startsWith("rpc.")
    const sessions = (events) =>
      [root, child, grandchild].map(({ id }) =>
        events.filter((event) => !ours(event) && (event.metadata?.lineage?.sessionID ?? root.id) === id).map(brief),
      )
    expect(sessions(got)).toEqual(sessions(run))
    expect(got.filter(ours).map(brief)).toEqual(run.filter(ours).map(brief))
    expect(seen.trees.filter((tree) => tree.rootSessionID === root.id)).toEqual(trees(root))
  })

  test("takes a snapshot, and gets its typed error", async () => {
    expect(await plugin.call("snapshot", { sessionID: child.id })).toEqual(await child.snapshot())
    expect(await plugin.attempt("snapshot", { sessionID: "ses_unknown" })).toMatchObject({ error: "not_found" })
  })

  test("lists children as HTTP does", async () => {
    expect(ids((await expectSame("list", client.session.list, { parentID: child.id })).data)).toEqual([grandchild.id])
  })

  test("pages through messages as HTTP does, with the same cursors in both directions", async () => {
    const list = (input) => expectSame("message.list", client.message.list, { sessionID: grandchild.id, ...input })
    const pages = [await list({ limit: 2, order: "asc" })]
    while (pages.at(-1).cursor.next) pages.push(await list({ limit: 2, cursor: pages.at(-1).cursor.next }))
    expect(pages.length).toBeGreaterThan(3)
    expect(ids(pages.flatMap((page) => page.data))).toEqual(ids(messages))
    expect((await list({ limit: 2, cursor: pages[1].cursor.previous })).data).toEqual(pages[0].data)
    expect(ids((await list({})).data)).toEqual(ids(messages).toReversed())
    expect((await list({ type: "user" })).data).toMatchObject([{ type: "user" }])
  })

  test("gets each message as HTTP does", async () => {
    for (const { id } of messages)
      await expectSame("message.get", client.session.message.get, { sessionID: grandchild.id, messageID: id })
  })

  test("sees the active sessions and an inbox as HTTP does, and withdraws and steers input", async () => {
    const { parent, busy, step, queued } = await busyChild()
    const sessionID = busy.id
    expect(await expectSame("active", () => client.session.active())).toEqual({
      [parent.id]: { type: "running" },
      [sessionID]: { type: "running" },
    })
    expect(ids(await expectSame("inbox.list", client.session.inbox.list, { sessionID }))).toEqual(ids(queued))

    expect(await plugin.attempt("inbox.cancel", { sessionID, inboxID: queued[0].id })).toEqual({})
    for (const delivery of ["steer", "queue", "steer"]) {
      expect(await plugin.attempt("inbox.update", { sessionID, inboxID: queued[1].id, delivery })).toEqual({})
      expect(await busy.inbox()).toMatchObject([{ id: queued[1].id, delivery }])
    }
    step.text("Done.").end()
    const next = await busy.finish()
    expect(next.request.news).toContain("Second.")
    expect(next.request.text).not.toContain("First.")
    await settled(parent)
  })

  test.each([
    ["whole", undefined],
    ["up to a message", messages[2].id],
  ])("forks a session %s as HTTP does", async (_, before) => {
    const input = { sessionID: grandchild.id, before }
    const [ours, theirs] = [await plugin.call("fork", input), await client.session.fork(input)]
    expect(ours).toEqual({ ...theirs, id: ours.id, time: ours.time })
    expect(ours).toEqual(await lab.session(ours.id).info())
    expect(ours.parentID).toBeUndefined()
    const copied = async ({ id }) => (await lab.session(id).messages()).map((message) => ({ ...message, id: "" }))
    expect(await copied(ours)).toEqual(await copied(theirs))
  })

  test("forks into a child, which its new parent can continue, and which goes with that parent", async () => {
    const parent = await lab.root()
    const info = await plugin.call("fork", { sessionID: grandchild.id, parentID: parent.id })
    const copy = lab.session(info.id)
    expect(info).toEqual({ ...(await copy.info()), parentID: parent.id })
    expect((await copy.event("session.forked")).metadata).toEqual({ lineage: lineage(copy, parent) })

    const continued = await parent.spawn({ sessionID: copy.id })
    expect((await continued.finish("From the copy.")).request.text).toContain("From below.")
    expect((await continued.result).text).toContain("From the copy.")
    expect(await copy.reaches("idle")).toMatchObject({ parentID: parent.id, forkedFrom: grandchild.id })
    await parent.remove()
    await expect(copy.info()).rejects.toMatchObject({ status: 404 })
    expect(await grandchild.messages()).toEqual(messages)
  })

  test("gets a typed error for each wrong input, and changes nothing", async () => {
    const { parent, busy, queued } = await busyChild()
    const empty = await lab.root()
    const [sessionID, inboxID, messageID] = [busy.id, queued[0].id, messages[0].id]
    const { cursor } = await client.message.list({ sessionID: grandchild.id })
    const invalid = flavour === "effect" ? "InvalidRequestError" : "SchemaError"
    const unknown = { sessionID: "ses_unknown", inboxID, messageID, delivery: "steer" }
    const cases = [
      ...["message.list", "message.get", "fork", "inbox.list", "inbox.cancel", "inbox.update"].map((path) => [
        path,
        unknown,
        "Session.NotFoundError",
      ]),
      ["message.get", { sessionID, messageID: "msg_unknown" }, "Session.MessageNotFoundError"],
      ["message.get", { sessionID, messageID }, "Session.MessageNotFoundError"],
      ["message.list", { sessionID, cursor: "not a cursor" }, "InvalidCursorError"],
      ["message.list", { sessionID, cursor: cursor.next }, "InvalidCursorError"],
      ["message.list", { sessionID: grandchild.id, cursor: cursor.next, order: "asc" }, "InvalidCursorError"],
      ["message.list", { sessionID, limit: 0 }, invalid],
      ["message.list", { sessionID, limit: 201 }, invalid],
      ["message.list", { sessionID, limit: 1.5 }, invalid],
      ["message.list", { sessionID, order: "sideways" }, invalid],
      ["fork", { sessionID, before: "msg_unknown" }, "Session.MessageNotFoundError"],
      ["fork", { sessionID, parentID: "ses_unknown" }, "Session.NotFoundError"],
      ["fork", { sessionID: empty.id, parentID: parent.id }, "Session.ForkEmptyError"],
      ["inbox.cancel", { sessionID, inboxID: "msg_unknown" }, "Session.InboxConflictError"],
      ["inbox.cancel", { sessionID: parent.id, inboxID }, "Session.InboxConflictError"],
      ["inbox.update", { sessionID, inboxID: "msg_unknown", delivery: "steer" }, "Session.InboxConflictError"],
      ["inbox.update", { sessionID, inboxID, delivery: "queue" }, "Session.InboxConflictError"],
      ["inbox.update", { sessionID, inboxID, delivery: "now" }, invalid],
    ]
    const everything = async () => [ids(await lab.http.list("/session")).toSorted(), await busy.inbox()]
    const before = await everything()
    const got = []
    for (const [path, input] of cases) got.push([path, input, (await plugin.attempt(path, input)).error])
    expect(got).toEqual(cases)
    expect(await everything()).toEqual(before)
    await parent.remove()
  })
})
