import { describe, expect, test } from "vitest"
import { nesting } from "#lab/config"
import { importChild } from "#lab/import"
import { needs, sharedLab } from "#lab/vitest"
import { advisedCall, inLine, inOrder, number, READING, REFUSAL, STOP } from "../facts"
import { finished, hung, rootWith } from "../sessions"
import { ok, range, records, refused, rule, together, TOOLS } from "./support"

const lead = (...permissions) => ({ mode: "primary", permissions })
const lab = await sharedLab({
  config: [
    nesting,
    {
      experimental: { subagent_depth: 2 },
      agents: {
        plain: lead(),
        bold: lead(rule("allow", "subagent_cancel"), rule("allow", "subagent_remove")),
        meek: lead(rule("deny", "subagent_cancel"), rule("deny", "subagent_remove")),
        blind: lead(rule("deny", "subagent_read")),
        locked: lead(rule("deny", "*"), rule("allow", "subagent")),
        solo: lead(rule("deny", "subagent")),
      },
    },
  ],
  files: { ".opencode/agents/written.md": "---\nmode: primary\n---\nYou lead.\n" },
})

const aimedAt = (tool, id) =>
  tool === "subagent_wait" ? { sessionIDs: [id] } : { sessionID: id, ...(/send|fork/.test(tool) && { prompt: "Go." }) }
const ours = (request) => request.tools.filter((name) => TOOLS.includes(name))

async function firstRequest(input = {}) {
  const root = await lab.root(input)
  await root.prompt("Hello.")
  await root.event("session.execution.succeeded")
  return root.requests()[0]
}

describe("scope", () => {
  needs("config")(
    "an ancestor, a sibling, a stranger and a missing ID get the same error from every tool, before any ask",
    async () => {
      const root = await lab.root({ permissions: [rule("ask", "subagent_*"), rule("ask", "subagent", "general")] })
      const sibling = await importChild(root, ["Task", "Answer"])
      const stranger = await importChild(await lab.root(), ["Task", "Answer"])
      const manager = await root.spawn({ agent: "manager", background: true })
      const own = await importChild(manager, ["Task", "Answer"], { title: "My own" })
      for (const tool of TOOLS) {
        const argument = tool === "subagent_wait" ? "sessionIDs" : "sessionID"
        const itself = tool === "session_timeline" ? [] : [manager.id]
        const ids = [root.id, sibling.id, stranger.id, "ses_missing", "not an ID", ...itself]
        const results = await together(
          manager,
          ids.map((id) => [tool, aimedAt(tool, id)]),
        )
        const messages = new Set(results.map((result) => JSON.parse(result).error.message))
        expect([...messages]).toEqual([
          expect.stringMatching(inLine(`"${argument}"`, REFUSAL.notYours, own.id, "My own")),
        ])
        expect([...messages][0].match(/ses_\w+/g)).toEqual([own.id])
      }
      expect(manager.events("permission.asked")).toEqual([])
      expect(await sibling.messages()).toHaveLength(2)
    },
  )

  test("the error lists the newest of many children, and says where the rest are", async () => {
    const root = await lab.root()
    await Promise.all(range(22).map(() => importChild(root, ["Task"], { title: "界".repeat(300) })))
    const message = await refused(root.call("session_messages", { sessionID: "ses_missing" }))
    expect(message.match(/ses_/g)).toHaveLength(20)
    expect(message).toMatch(inLine(number(2), "session_status"))
  })
})

describe("permissions", () => {
  test.for(["build", "plain", "written"])("the agent %s reads freely, and asks before it destroys", async (agent) => {
    const root = await lab.root({ agent })
    const child = await hung(root)
    await ok(root.call("session_messages", { sessionID: child.id }))
    for (const tool of ["subagent_cancel", "subagent_remove"]) {
      const call = root.call(tool, { sessionID: child.id })
      await (await root.ask()).allow()
      await ok(call)
    }
    expect(root.events("permission.asked").map(({ data }) => [data.action, data.resources[0], data.save])).toEqual([
      ["subagent_cancel", "general", ["general"]],
      ["subagent_remove", "general", ["general"]],
    ])
  })

  test("an agent's own rule overrides the ask", async () => {
    const root = await lab.root({ agent: "bold" })
    const child = await hung(root)
    await ok(root.call("subagent_cancel", { sessionID: child.id }))
    await ok(root.call("subagent_remove", { sessionID: child.id }))
    expect(root.events("permission.asked")).toEqual([])
  })

  test.for([
    ["meek", TOOLS.filter((name) => !/cancel|remove/.test(name))],
    ["blind", ["subagent_cancel", "subagent_fork", "subagent_remove", "subagent_send"]],
    ["locked", ["subagent_fork", "subagent_send"]],
    ["solo", ["session_timeline"]],
  ])("the denies of the agent %s hide their tools", async ([agent, tools]) => {
    expect(ours(await firstRequest({ agent }))).toEqual(tools)
  })

  test("an agent that may not cancel cannot call the hidden tool, or interrupt instead", async () => {
    const root = await lab.root({ agent: "meek" })
    const child = await hung(root)
    await refused(root.call("subagent_cancel", { sessionID: child.id }))
    const input = { sessionID: child.id, prompt: "Stop.", delivery: "interrupt" }
    expect(await refused(root.call("subagent_send", input))).toMatch(inLine("Permission denied", "subagent_cancel"))
    expect([child.hanging.open, await child.inbox()]).toEqual([true, []])
  })

  test("a rule for one agent guards that agent's sessions, and a listing leaves them out", async () => {
    const root = await lab.root({ permissions: [rule("deny", "subagent_*", "explore")] })
    const guarded = await hung(root, { agent: "explore" })
    expect(await ok(root.call("session_status"))).toContain("subagent_read")
    const open = await finished(root)
    for (const tool of TOOLS.filter((name) => !/fork|send/.test(name)))
      expect(await refused(root.call(tool, aimedAt(tool, guarded.id)))).toMatch(/^Permission denied.*\bexplore\b/)
    for (const tool of ["session_status", "session_timeline"])
      expect(records(await ok(root.call(tool))).flatMap((line) => line.sessionID ?? [])).toEqual([open.id])
    expect(guarded.hanging.open).toBe(true)
  })

  test("a listing that had to ask shows the state after the answer", async () => {
    const root = await lab.root({ permissions: [rule("ask", "subagent_read")] })
    const child = await finished(root)
    const call = root.call("session_status")
    const ask = await root.ask()
    await child.prompt("Once more.")
    ;(await child.step()).fail(401)
    await root.notice(child)
    await child.idle()
    await ask.allow()
    expect(records(await ok(call))).toMatchObject([{ outcome: "failed" }])
  })

  describe.for(["subagent_fork", "subagent_send"])("%s is bound as subagent is", (tool) => {
    const untouched = async (root, child) =>
      expect([(await root.children()).length, (await child.messages()).length, await child.inbox()]).toEqual([1, 2, []])

    test("by a deny", async () => {
      const root = await lab.root({ permissions: [rule("deny", "subagent", "general")] })
      const child = await importChild(root, ["Task", "Answer"])
      expect(await refused(root.call(tool, aimedAt(tool, child.id)))).toMatch(/Permission denied: subagent\b/)
      await untouched(root, child)
    })

    test("by an ask", async () => {
      const root = await lab.root({ permissions: [rule("ask", "subagent")] })
      const child = await importChild(root, ["Task", "Answer"])
      const call = root.call(tool, { ...aimedAt(tool, child.id), background: true })
      const ask = await root.ask()
      expect(ask.request).toMatchObject({ action: "subagent", resources: ["general"] })
      await untouched(root, child)
      await ask.allow()
      await ok(call)
    })

    test.for([
      ["build", "cannot run as a subagent", REFUSAL.primaryAgent],
      ["retired", "no longer exists", REFUSAL.missingAgent],
    ])("by the agent %s, which %s", async ([agent, , reason]) => {
      const root = await lab.root()
      const child = await importChild(root, ["Task", "Answer"], { agent })
      expect(await refused(root.call(tool, aimedAt(tool, child.id)))).toMatch(inLine(`(${agent})`, reason))
      await untouched(root, child)
    })
  })
})

describe("definitions", () => {
  test("the ten tools add at most 7,000 bytes to a request, with the new arguments of `subagent`", async () => {
    const request = await firstRequest()
    expect(ours(request)).toEqual(TOOLS)
    const others = request.body.tools.filter((tool) => !TOOLS.includes(tool.function.name))
    const bytes = (tools) => Buffer.byteLength(JSON.stringify(tools))
    const { check, timeout, worktree } = others.find((tool) => tool.function.name === "subagent").function.parameters
      .properties
    expect(bytes(request.body.tools) - bytes(others) + bytes({ check, timeout, worktree })).toBeLessThanOrEqual(7_000)
    expect(JSON.stringify(request.messages)).not.toMatch(new RegExp(TOOLS.join("|")))
  })

  test("each schema is a closed object of typed properties, in keywords that opencode's own tools use", async () => {
    const { tools } = (await firstRequest()).body
    const keywords = (schema) => [
      ...Object.keys(schema),
      ...[...Object.values(schema.properties ?? {}), ...(schema.items ? [schema.items] : [])].flatMap(keywords),
    ]
    const schemas = (own) =>
      tools.filter((tool) => TOOLS.includes(tool.function.name) === own).map((tool) => tool.function.parameters)
    const known = new Set(schemas(false).flatMap(keywords))
    expect(schemas(true)).toHaveLength(TOOLS.length)
    for (const schema of schemas(true)) {
      expect(schema).toMatchObject({ type: "object", additionalProperties: false })
      for (const property of Object.values(schema.properties)) expect(property.type).toBeTypeOf("string")
      expect(keywords(schema).filter((keyword) => !known.has(keyword) || /Of$|^\$/.test(keyword))).toEqual([])
    }
  })

  test("the set does not change when children come and go", async () => {
    const root = await lab.root({ agent: "bold" })
    await ok(root.call("subagent_remove", { sessionID: (await finished(root)).id }))
    expect(new Set(root.requests().map((request) => JSON.stringify(request.body.tools))).size).toBe(1)
  })

  needs("config")(
    "a session that cannot have children gets only session_timeline, and explore's deny takes that too",
    async () => {
      const root = await lab.root()
      const manager = await root.spawn({ agent: "manager", background: true })
      const deepest = await hung(manager, { agent: "manager" })
      expect(ours(manager.requests()[0])).toEqual(TOOLS)
      expect(ours(deepest.hanging.request)).toEqual(["session_timeline"])
      expect(ours((await hung(root)).hanging.request)).toEqual(["session_timeline"])
      expect(ours((await hung(root, { agent: "explore" })).hanging.request)).toEqual([])
    },
  )

  needs("config")("without the plugin the tools are gone, nothing names them, and notices still arrive", async () => {
    const root = await rootWith(lab, "plain", { plugins: ["-opencode.tool.supervise"] })
    const child = await hung(root)
    child.hanging.fail(401)
    expect((await root.notice(child)).state).toBe("error")
    await root.idle()
    const sent = JSON.stringify([...root.requests(), ...child.requests()].map((request) => request.body))
    expect(advisedCall(sent.slice(sent.indexOf('state=\\"error\\"')))).toMatchObject({ tool: "subagent", fresh: false })
    expect(sent).not.toMatch(new RegExp(TOOLS.join("|")))
  })

  test("a background result of subagent points to the tools only where they are on offer", async () => {
    const result = async (agent) => (await (await hung(await lab.root({ agent }))).result).text
    expect(await result("build")).toContain("session_status")
    expect(await result("blind")).not.toContain("session_status")
  })
})

describe("input", () => {
  test.for([[""], [null]])("every optional argument can be %j", async ([blank]) => {
    const root = await lab.root({ agent: "bold" })
    const child = await finished(root, "Done.", { background: blank, sessionID: blank, model: blank })
    const sessionID = child.id
    const call = (tool, input, ...optional) =>
      ok(root.call(tool, { ...input, ...Object.fromEntries(optional.map((name) => [name, blank])) }))
    expect(await call("session_status", {}, "sessionID", "cursor")).toContain(sessionID)
    expect(await call("session_messages", { sessionID }, "query", "limit", "cursor", "full")).toContain("Done.")
    expect(await call("session_context", { sessionID }, "cursor", "full")).toContain("Done.")
    expect(await call("session_timeline", {}, "sessionID", "limit", "cursor")).toContain(sessionID)
    expect(await call("subagent_wait", {}, "sessionIDs", "until", "timeout")).toMatch(READING.noSubagents)
    expect(await call("subagent_send", { sessionID, prompt: "Go." }, "delivery")).toMatch(inLine(sessionID, "msg_"))
    expect(await call("subagent_cancel", { sessionID }, "inboxID")).toMatch(inLine(STOP.cancelled, sessionID))
    const copy = await root.launch("subagent_fork", { sessionID, prompt: "Go.", background: blank })
    await copy.finish()
    expect(await ok(copy.result)).toContain('state="completed"')
  })

  test("what has one clear meaning is taken to mean it", async () => {
    const root = await lab.root()
    const child = await importChild(root, ["One", "Two"])
    const newest = await ok(root.call("session_messages", { sessionID: ` "${child.id}"\n`, limit: "1", full: "True" }))
    expect(newest).toMatch(/Two/)
    expect(newest).not.toMatch(/One/)
    const cursor = newest.split("\n").at(-1)
    expect(await ok(root.call("session_messages", { session_id: child.id, cursor }))).toContain("One")
    expect(await ok(root.call("session_messages", { sessionID: child.id, limit: 1e21 }))).toContain("One")
    for (const input of [{ sessionIDs: child.id }, { sessionID: child.id }, { sessionIDs: [child.id, "", child.id] }])
      expect(records(await ok(root.call("subagent_wait", { ...input, until: "ALL", timeout: "5" })))).toHaveLength(1)
    const other = await importChild(root, ["One", "Two"])
    expect(records(await ok(root.call("subagent_wait", { sessionIDs: `${child.id}, ${other.id}` })))).toHaveLength(2)
  })

  needs("inbox")("a misspelt inboxID does not turn a withdrawal into a cancel", async () => {
    const root = await lab.root({ agent: "bold" })
    const child = await hung(root)
    const item = await child.prompt("Queued.")
    expect(await ok(root.call("subagent_cancel", { sessionID: child.id, inbox_id: item.id }))).toMatch(
      inLine(STOP.withdrew, item.id),
    )
    expect(child.hanging.open).toBe(true)
  })

  test("cancel and remove refuse an argument that they do not have", async () => {
    const root = await lab.root({ agent: "bold" })
    const child = await hung(root)
    const item = await child.prompt("Queued.")
    expect(await refused(root.call("subagent_cancel", { sessionID: child.id, messageID: item.id }))).toMatch(
      inLine(/^subagent_cancel\b/, REFUSAL.unknownArgument, '"messageID"', "inboxID", REFUSAL.unchanged),
    )
    expect(await refused(root.call("subagent_remove", { sessionID: child.id, dryRun: true }))).toContain('"dryRun"')
    expect([child.hanging.open, (await child.inbox()).length]).toEqual([true, 1])
  })

  test("any other tool goes ahead, and its result or its error names the argument", async () => {
    const root = await lab.root()
    const child = await importChild(root, ["One", "Two"])
    const page = await ok(root.call("session_messages", { sessionID: child.id, limit: 1, search: "One" }))
    expect(page).toMatch(inOrder(inLine(/^session_messages\b/, '"search"', "query"), "\nTwo\n", /next cursor: \S+$/))
    expect(await refused(root.call("session_context", { id: child.id }))).toMatch(
      inLine(/^session_context\b/, REFUSAL.unknownArgument, '"id"'),
    )
    expect(await ok(root.call("subagent_send", { sessionID: child.id, prompt: "Go.", agent: "explore" }))).toMatch(
      inOrder(inLine(/^subagent_send\b/, REFUSAL.unknownArgument, '"agent"'), inLine(child.id, "msg_")),
    )
    expect(await ok(root.call("session_status", { session_id: child.id }))).not.toMatch(REFUSAL.unknownArgument)
    expect(await ok(root.call("session_status", JSON.stringify({ sessionID: child.id })))).not.toMatch(
      REFUSAL.unknownArgument,
    )
  })

  test("anything else gets an error that names the argument and the next step", async () => {
    const root = await lab.root()
    const child = await importChild(root, ["One", "Two"])
    for (const [tool, argument, value] of [
      ["session_messages", "sessionID", ""],
      ["session_messages", "limit", -1],
      ["session_messages", "limit", "many"],
      ["session_timeline", "limit", 2.5],
      ["session_context", "full", "perhaps"],
      ["subagent_send", "prompt", " "],
      ["subagent_send", "delivery", "now"],
      ["subagent_wait", "timeout", -5],
      ["subagent_cancel", "inboxID", 7],
      ["subagent_fork", "background", '"'.repeat(9) + "\u0001".repeat(50_000)],
    ]) {
      const message = await refused(root.call(tool, { ...aimedAt(tool, child.id), [argument]: value }))
      expect(message).toMatch(new RegExp(`\\n- ${argument}: [^]*Update the arguments and call the tool again\\.$`))
    }
    expect(await child.messages()).toHaveLength(2)
  })
})
