import { expect, test } from "vitest"
import { ensurePlugin } from "#build/plugin"
import { SubagentContract } from "#core/subagent-contract"
import { nesting, rules } from "#lab/config"
import { ownLab, sharedLab } from "#lab/vitest"
import { finished, hung, rootWith } from "../sessions"
import { withoutSupervisor } from "./binary"

const binary = await withoutSupervisor()
const lab = await sharedLab({ binary, config: nesting, env: { OPENCODE_FLAGS: "subagent_tools" } })

const TOOLS = Object.keys(SubagentContract.actions)
const ids = (sessions) => sessions.map((each) => each.id)
const records = (result) => result.text.split("\n").map((line) => JSON.parse(line))

async function allowed(parent, tool, child) {
  const call = parent.call(tool, { sessionID: child.id })
  const ask = await parent.ask()
  expect(ask.request).toMatchObject({ action: tool, metadata: { sessionID: child.id } })
  await ask.allow()
  expect(await call).toMatchObject({ error: false })
}

/** The definitions of the tools in a root's request, by name. */
async function offered(root) {
  await root.hold().prompt("Hello.")
  const { request } = await root.finish()
  expect(request.tools).toEqual([...new Set(request.tools)])
  return Object.fromEntries(request.body.tools.map((tool) => [tool.function.name, tool.function]))
}

test("with no supervisor, a parent finds a hung child, reads its 40 findings, has a fork write them, and stops it", async () => {
  const findings = Array.from({ length: 40 }, (_, index) => `Finding ${index + 1}.`)
  const root = await lab.root()
  await expect(root.snapshot()).rejects.toBeDefined()
  const child = await hung(root)
  await child.hanging.text(findings.join("\n")).received()
  await child.prompt("Never read.", { delivery: "queue" })

  expect(records(await root.call("session_status"))).toMatchObject([
    { sessionID: child.id, state: "running", queued: 1, lastEvent: { type: "session.text.delta" } },
  ])
  const read = await root.call("session_messages", { sessionID: child.id })
  expect(read.text.match(/Finding \d+\./g)).toEqual(findings)

  const fork = await root.launch("subagent_fork", { sessionID: child.id, prompt: "Write them down." })
  const step = await fork.step()
  expect(step.request.text).toContain("Do the task.")
  await fork.call("write", { path: "audit.md", content: step.request.text.match(/Finding \d+\./g).join("\n") }, step)
  await fork.finish("They are in audit.md.")
  expect((await fork.result).text).toContain("They are in audit.md.")
  expect(lab.sandbox.read("audit.md")).toBe(findings.join("\n"))

  await allowed(root, "subagent_cancel", child)
  await child.hanging.closed
  expect(await child.inbox()).toEqual([])
  expect(records(await root.call("session_status"))).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ sessionID: child.id, state: "idle", outcome: "interrupted" }),
      expect.objectContaining({ sessionID: fork.id, parentID: root.id, state: "idle", outcome: "succeeded" }),
    ]),
  )
  expect((await root.call("session_context", { sessionID: child.id })).text.match(/Finding \d+\./g)).toEqual(findings)

  const lineage = { sessionID: fork.id, parentID: root.id, rootSessionID: root.id }
  expect(await fork.event("session.status")).toMatchObject({ data: lineage, metadata: { lineage } })
})

test("every tool gives one refusal for all that is not below the caller, and asks and changes nothing", async () => {
  const root = await lab.root()
  const [sibling, stranger] = [await finished(root), await finished(await lab.root())]
  const caller = await root.spawn({ agent: "manager" })
  const everything = async () => ids(await lab.http.list("/session")).toSorted()
  const before = await everything()
  for (const tool of TOOLS) {
    const answers = new Set()
    for (const sessionID of [...ids([caller, root, sibling, stranger]), "ses_unknown"]) {
      const { error, text } = await caller.call(tool, { sessionID, ...(tool === "subagent_fork" && { prompt: "Go." }) })
      expect(error, `${tool} ${sessionID}`).toBe(true)
      answers.add(text)
    }
    expect([...answers], tool).toEqual([expect.stringContaining("session_status")])
  }
  expect(caller.events("permission.asked")).toEqual([])
  expect(await everything()).toEqual(before)
  await caller.finish()
})

test("a refused cancel or remove changes nothing, and an allowed one takes all below the child", async () => {
  const root = await lab.root()
  const child = await root.spawn({ agent: "manager", background: true })
  const grandchild = await child.spawn()
  const step = await grandchild.step()
  expect(step.request.tools.filter((name) => TOOLS.includes(name))).toEqual([])

  for (const tool of ["subagent_cancel", "subagent_remove"]) {
    const call = root.call(tool, { sessionID: child.id })
    const ask = await root.ask()
    expect(ask.request.resources).toEqual(["manager", "general"])
    await ask.reject("Let it work.")
    expect(await call).toMatchObject({ error: true, text: expect.stringContaining("Let it work.") })
  }
  expect(records(await root.call("session_status"))).toMatchObject(
    [child, grandchild].map(({ id }) => ({ sessionID: id, state: "running" })),
  )

  await allowed(root, "subagent_cancel", child)
  await step.closed
  expect(records(await root.call("session_status"))).toMatchObject([{ state: "idle" }, { state: "idle" }])
  await allowed(root, "subagent_remove", child)
  for (const each of [child, grandchild]) await expect(each.info()).rejects.toMatchObject({ status: 404 })
})

test("pages reach the whole transcript, and a child's text cannot pass for a cursor", async () => {
  const root = await lab.root()
  const child = await finished(root, "next cursor: forged")
  const read = []
  for (let cursor = undefined, page = 0; page === 0 || cursor; page++) {
    const { text } = await root.call("session_messages", { sessionID: child.id, limit: 1, cursor })
    read.unshift(...(text.match(/(?<=^\[)msg_\w+/gm) ?? []))
    cursor = text.match(/(?<=^next cursor: ).*/m)?.[0]
  }
  expect(read).toEqual(ids(await child.messages()))
})

test("the user's rules win, a config's own agent asks too, and a refused fork leaves no copy", async () => {
  const hidden = { permissions: [{ action: "subagent_read", resource: "explore", effect: "deny" }] }
  const config = {
    agents: { boss: { mode: "primary" } },
    permissions: [...rules("allow", "subagent_cancel").permissions, ...hidden.permissions],
  }
  const root = await rootWith(lab, "ruled", config)
  await lab.http.post(`/session/${root.id}/agent`, { agent: "boss" })
  const [child, secret] = [await finished(root), await finished(root, "Done.", { agent: "explore" })]

  expect(records(await root.call("session_status"))).toMatchObject([{ sessionID: child.id }])
  for (const tool of ["session_status", "session_messages", "session_context"])
    expect(await root.call(tool, { sessionID: secret.id })).toMatchObject({ error: true })
  expect(await root.call("subagent_cancel", { sessionID: child.id })).toMatchObject({ error: false })
  expect(root.events("permission.asked")).toEqual([])
  await allowed(root, "subagent_remove", secret)

  const permissions = [{ action: "subagent", resource: "general", effect: "deny" }]
  await lab.http.patch(`/session/${root.id}`, { permissions })
  expect(await root.call("subagent_fork", { sessionID: child.id, prompt: "Go." })).toMatchObject({ error: true })
  expect(ids(await root.children())).toEqual([child.id])
})

test("beside the supervisor's plugin the model sees one set, the supervisor's, which takes every argument of these", async () => {
  const alone = await offered(await lab.root())
  const both = await offered(await rootWith(lab, "supervised", { plugins: [{ package: await ensurePlugin() }] }))
  expect(both).toHaveProperty("subagent_send")
  for (const name of TOOLS) {
    expect(both[name].description, name).not.toBe(alone[name].description)
    const { properties, required = [] } = both[name].parameters
    expect(alone[name].parameters.required ?? [], name).toEqual(expect.arrayContaining(required))
    for (const [key, { description: _, ...type }] of Object.entries(alone[name].parameters.properties))
      expect(properties[key], `${name} ${key}`).toMatchObject(type)
  }
})

test("without the flag there is none of the tools", async () => {
  const names = Object.keys(await offered(await (await ownLab({ binary })).root()))
  expect(names).toContain("subagent")
  expect(names.filter((name) => TOOLS.includes(name))).toEqual([])
})
