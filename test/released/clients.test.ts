import { readdirSync, readFileSync } from "node:fs"
import { OpenCode } from "@opencode/client"
import * as current from "opencode-supervise"
import { afterAll, expect, test } from "vitest"
import { nesting, rules, stallAfter } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { asking, eventfulRun, settled } from "../events/stream"
import { hung, rootWith } from "../sessions"
import * as released from "./api/index.js"

const { Subagent } = released
const here = (file) => new URL(file, import.meta.url)
const installed = ".opencode/node_modules/opencode-supervise"

const lab = await sharedLab({
  config: [nesting, asking, rules("allow", "subagent_cancel")],
  files: {
    ".opencode/plugins/released.js": readFileSync(here("plugin.js"), "utf8"),
    [`${installed}/package.json`]: JSON.stringify({ type: "module", exports: "./index.js" }),
    ...Object.fromEntries(
      readdirSync(here("api")).map((name) => [`${installed}/${name}`, readFileSync(here(`api/${name}`), "utf8")]),
    ),
  },
})

// The published client needs this, and Node 20 lacks it.
Promise.withResolvers ??= () => {
  const settle = {}
  const promise = new Promise((resolve, reject) => Object.assign(settle, { resolve, reject }))
  return { promise, ...settle }
}

const NAMES = ["linked", "state", "tree"]
const sent = (name) => lab.events.all.filter((event) => released.isSubagentEvent(event, name))
const ids = (events) => events.map((event) => event.id)
const issues = (schema, value) => schema["~standard"].validate(value).issues
const plugin = (method, input = {}) => lab.http.rpc("released", method, input)

const client = OpenCode.make({ baseUrl: lab.server.url, headers: lab.http.headers })
const subagents = client.rpc(Subagent.Rpc)
const received = { all: [], linked: [], state: [], tree: [] }
const snapshots = []
const stop = new AbortController()
afterAll(() => stop.abort())
const collect = async (events, into) => {
  for await (const event of events) into.push(event)
}
collect(client.event.subscribe({ signal: stop.signal }), received.all).catch(() => {})
for (const name of NAMES) subagents.events.on(name, (event) => void received[name].push(event), { signal: stop.signal })
subagents.events.on("state", ({ data }) => void snapshots.push(subagents.snapshot({ sessionID: data.sessionID })), {
  signal: stop.signal,
})
await lab.poll("the client to connect", () => received.all.length > 0)
await plugin("seen")

test("all that the released package exported is still there", () => {
  const names = (api) => [api, api.Subagent, api.Subagent.Rpc.methods, api.Subagent.Rpc.events].map(Object.keys)
  expect(names(current)).toEqual(names(released).map((each) => expect.arrayContaining(each)))
})

test("a released plugin gets each event and snapshot, and its calls salvage a child", async () => {
  const { root } = await eventfulRun(lab)
  const child = await hung(root)
  await child.hanging.text("Half an answer").received()
  await child.prompt("Hurry up.", { delivery: "queue" })
  const salvaged = await plugin("salvage", { sessionID: child.id, parentID: root.id })
  expect(salvaged).toMatchObject({ dropped: 1, history: expect.stringContaining("Half an answer") })
  await settled(root, child)

  const { sessions } = await plugin("snapshot", { sessionID: root.id })
  expect(sessions.at(-1)).toMatchObject({ sessionID: salvaged.copyID, parentID: root.id, forkedFrom: child.id })
  expect(await root.snapshot()).toMatchObject({ sessions })
  const seen = await lab.poll("the plugin to have each event", async () => {
    const seen = await plugin("seen")
    return NAMES.every((name) => seen[name].length >= sent(name).length) && seen
  })
  for (const name of NAMES) expect(seen[name]).toEqual(ids(sent(name)))
  expect(seen.supervised).toBe(true)
  expect(new Set(seen.roots)).toEqual(new Set([root.id]))
})

test("a released client gets each event and snapshot, and all fit its schemas, in every state and outcome", async () => {
  const root = await lab.root()
  const manager = await root.spawn({ background: true, agent: "manager" })
  const [failing, rejected] = [await hung(manager), await hung(manager)]
  manager.respond((step) => step.text("Noted.").end())
  await manager.reaches("waiting")
  failing.hanging.fail(401)
  rejected.hanging.call("write", { path: "refused.txt", content: "" }).end()
  await (await rejected.ask()).reject()
  await settled(root, manager)
  await root.call("subagent_cancel", { sessionID: (await hung(root)).id })
  const impatient = await rootWith(lab, "impatient", stallAfter("1 second"))
  const silent = await hung(impatient)
  await impatient.notice(silent, { state: "stalled" })
  await impatient.call("subagent_send", { sessionID: silent.id, prompt: "Answer.", delivery: "interrupt" })
  await silent.finish()
  await settled(impatient, silent)
  await hung(root)
  await lab.poll("the client to catch up", () => NAMES.every((name) => received[name].length >= sent(name).length))
  for (const name of NAMES) expect(ids(received[name])).toEqual(ids(sent(name)))
  const taken = await Promise.all(snapshots)
  stop.abort()
  await lab.restart()
  taken.push(await root.snapshot())

  for (const name of NAMES)
    for (const { data } of received[name]) expect(issues(Subagent.Rpc.events[name].schema, data)).toBeUndefined()
  for (const snapshot of taken) expect(issues(Subagent.Rpc.methods.snapshot.output, snapshot)).toBeUndefined()
  const records = [...received.state.map((event) => event.data), ...taken.flatMap((snapshot) => snapshot.sessions)]
  const values = (key) => new Set(records.flatMap((record) => record[key] ?? []))
  expect(values("state")).toEqual(new Set(Subagent.State.literals.filter((state) => state !== "unknown")))
  expect(values("outcome")).toEqual(new Set(Subagent.Outcome.literals))
})
