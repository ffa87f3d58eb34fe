import { expect, test } from "vitest"
import { nesting } from "#lab/config"
import { sql } from "#lab/store"
import { sharedLab } from "#lab/vitest"
import { emitter } from "../plugins/rpc"
import { about, asking, drained, eventfulRun, lineage, move, settled } from "./stream"

// Stands in for a later release: its events have types and shapes that our code has never seen.
const future = emitter("future")

const lab = await sharedLab({
  config: [nesting, asking],
  files: { ".opencode/plugins/future.js": future, "../elsewhere/note.txt": "" },
})

const lineages = (events) => [...new Set(events.map((event) => JSON.stringify(event.metadata?.lineage)))]
const expectLineage = (events, expected) => expect(lineages(events)).toEqual([JSON.stringify(expected)])
const types = (events) => events.map((event) => event.type)

test("every kind of event about a descendant has its lineage, and none about the root", async () => {
  const { root, child, grandchild } = await eventfulRun(lab)
  await grandchild.compact()
  await grandchild.rename("Renamed")
  await grandchild.event("session.renamed")

  expectLineage(grandchild.events(), lineage(grandchild, child, root))
  expectLineage(child.events(), lineage(child, root))
  expect(root.events().filter((event) => event.metadata?.lineage)).toEqual([])
  expect(child.events("session.instructions.updated")[0].metadata.instructions).toEqual({ initial: true })
  expect(types(about(lab.events.all, child, grandchild))).toEqual(
    expect.arrayContaining([
      "session.created",
      "session.inbox.enqueued",
      "session.execution.started",
      "session.retry.scheduled",
      "session.text.delta",
      "session.reasoning.delta",
      "session.tool.progress",
      "session.usage.updated",
      "permission.asked",
      "permission.replied",
      "form.created",
      "form.replied",
      "shell.created",
      "session.compaction.ended",
      "session.renamed",
      "session.status",
      "rpc.subagent.state",
    ]),
  )
})

test("the events of a shell that name no session have the lineage of its owner", async () => {
  const root = await lab.root()
  const child = await root.spawn()
  await child.call("shell", { command: "true" })
  await child.call("shell", { command: "sleep 600", background: true })
  const [done, running] = child.events("shell.created").map((event) => event.data.info.id)
  await lab.http.delete(`/shell/${running}`)

  const exited = await lab.events.until((event) => event.type === "shell.exited" && event.data.id === done)
  const deleted = await lab.events.until((event) => event.type === "shell.deleted" && event.data.id === running)
  expectLineage([exited, deleted], lineage(child, root))
  await root.remove()
})

test("lineage reaches any depth, also for sessions that no tool made", async () => {
  const chain = [await lab.root()]
  while (chain.length < 12) chain.unshift(await lab.root({ parentID: chain[0].id }))
  expect((await chain[0].event("session.created")).metadata).toEqual({ lineage: lineage(...chain) })
})

test("an event of an unknown type gets lineage from the session that it names", async () => {
  const root = await lab.root()
  const child = await lab.root({ parentID: root.id })
  const emit = async (data) => {
    const since = lab.events.mark()
    await lab.http.rpc("future", "emit", data)
    return (await lab.events.until((event) => event.type === "rpc.future.news", { since })).metadata?.lineage
  }
  expect(await emit({ sessionID: child.id })).toEqual(lineage(child, root))
  expect(await emit({ count: 1, thing: { owner: { sessionID: child.id } } })).toEqual(lineage(child, root))
  expect(await emit({ sessionID: root.id, thing: { sessionID: child.id } })).toBeUndefined()
  expect(await emit({ sessionID: "ses_unknown" })).toBeUndefined()
  expect(await emit({ sessionID: 7 })).toBeUndefined()
})

test("a fork into a child has lineage from its first event, and a plain fork of a child is a root", async () => {
  const root = await lab.root()
  const child = await root.spawn()
  await child.finish()
  await child.result
  const fork = await root.launch("subagent_fork", { sessionID: child.id, prompt: "Go on." })
  await fork.finish()
  await fork.result
  expect(fork.events()[0]).toMatchObject({ type: "session.forked", data: { parentID: child.id } })
  expectLineage(fork.events(), lineage(fork, root))

  const plain = lab.session((await lab.http.post(`/session/${child.id}/fork`)).data.id)
  expect((await plain.event("session.forked")).metadata).toBeUndefined()
})

test("deleting a running tree gives each descendant's last events their lineage", async () => {
  const root = await lab.root()
  const child = await root.spawn({ agent: "manager", background: true })
  const grandchild = await child.spawn({ background: true })
  await grandchild.call("shell", { command: "sleep 600", background: true })
  const shell = grandchild.events("shell.created")[0].data.info.id
  await root.remove()

  expect((await root.event("session.deleted")).metadata).toBeUndefined()
  expect(types(grandchild.events())).toContain("session.deleted")
  expectLineage(grandchild.events(), lineage(grandchild, child, root))
  expectLineage(child.events(), lineage(child, root))
  const ended = await lab.events.until((event) => event.type.startsWith("shell.") && event.data.id === shell)
  expectLineage([ended], lineage(grandchild, child, root))
})

test("an ID that is used again after a delete gets its new lineage", async () => {
  const [first, second] = [await lab.root(), await lab.root()]
  const child = await lab.root({ parentID: first.id })
  await child.remove()
  await child.event("session.deleted")
  const since = lab.events.mark()
  await lab.root({ id: child.id, parentID: second.id })
  await child.prompt("Hello again.")
  await child.finish()
  await child.event((event) => event.data.status?.type === "idle", { since })
  expectLineage(about(lab.events.since(since), child), lineage(child, second))
})

test("after a move, a session's status goes to its new location and the RPC's events go to the root's", async () => {
  const elsewhere = lab.sandbox.path("../elsewhere")
  const root = await lab.root()
  const child = await root.spawn()
  await child.finish()
  await child.result
  const rerun = async () => {
    await settled(root, child)
    const since = lab.events.mark()
    await child.prompt("Once more.")
    await child.finish()
    await child.event((event) => event.data.state === "idle", { since })
    await settled(root, child)
    const where = (type) => lab.events.since(since).findLast((event) => event.type === type).location.directory
    return ["session.status", "rpc.subagent.state", "rpc.subagent.tree"].map(where)
  }

  await move(child, elsewhere)
  expect(await rerun()).toEqual([elsewhere, lab.sandbox.project, lab.sandbox.project])
  await move(root, elsewhere)
  expect(await rerun()).toEqual([elsewhere, elsewhere, elsewhere])
  expectLineage(child.events(), lineage(child, root))
})

test("streamed text gets its lineage without a look at the store", async () => {
  const [root, other] = [await lab.root(), await lab.root()]
  const child = await root.spawn()
  const step = await child.step()
  step.text("Before")
  await child.event("session.text.delta")
  sql(lab, `update session_v2 set parent_id = '${other.id}' where id = '${child.id}'`)
  await step.text(" and after").received()
  expectLineage(child.events("session.text.delta"), lineage(child, root))
  await root.interrupt()
})

test("lineage is never stored", async () => {
  const root = await lab.root()
  const child = await root.spawn({ agent: "manager" })
  const grandchild = await child.spawn({ background: true })
  await grandchild.finish()
  await child.notice(grandchild)
  await lab.http.post(`/session/${child.id}/agent`, { agent: "general" })
  child.respond((step) => step.text("Done.").end())
  await child.result

  const store = ["", "-wal"].map((suffix) => lab.sandbox.read(lab.sandbox.database + suffix)).join()
  expect(store.includes(grandchild.id)).toBe(true)
  expect(store.match(/(lineage|rootSessionID).{0,80}/)?.[0]).toBeUndefined()
})

test("lineage holds after a restart, also when the first thing that happens is a delete", async () => {
  const root = await lab.root()
  const child = await lab.root({ parentID: root.id })
  const [prompted, deleted] = [await lab.root({ parentID: child.id }), await lab.root({ parentID: child.id })]
  await lab.restart()
  const since = lab.events.mark()

  await deleted.remove()
  await prompted.prompt("Hello.")
  await prompted.finish()
  await drained(lab)
  expect(types(about(lab.events.since(since), deleted))).toEqual(["session.deleted"])
  expectLineage(about(lab.events.since(since), deleted), lineage(deleted, child, root))
  expectLineage(about(lab.events.since(since), prompted), lineage(prompted, child, root))
})
