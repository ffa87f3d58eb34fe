import { join } from "node:path"
import { expect, test } from "vitest"
import { pluginFolder } from "#lab/host"
import { sql } from "#lab/store"
import { ownLab, sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { project } from "../changes/support"
import { finished, hung, problemsOf } from "../sessions"
import { bare, results, rpc, setOptions, supervised } from "./support"

const lab = await sharedLab(bare)
const reexport = `export { default } from ${JSON.stringify(join(pluginFolder, "server.js"))}`

test("children outlast a change of options, a second project and a reload, and each keeps its draft and reports once", async () => {
  const first = await supervised(lab)
  const early = await hung(first)
  const file = startFile(early.hanging, "report.md").lines(["The first finding"])
  await setOptions(lab, first, { limits: { steps: 1 } })
  const second = await supervised(lab)
  const late = await hung(second)
  await lab.http.post("/location/reload")
  file.lines(["The second finding"])
  await lab.poll("the whole draft", async () => {
    const { parts } = await rpc(lab, first, "recover", { sessionID: early.id })
    return /first finding[^]*second finding/.test(parts.at(0)?.content)
  })

  file.finish().end()
  late.hanging.call("read", { path: "." }).end()
  await late.finish("Read.")
  await Promise.all([first.notice(early), second.notice(late)])
  expect(await results(lab, first)).toMatchObject([{ text: expect.stringContaining("limits.steps") }])
  expect(await results(lab, second)).toMatchObject([{ state: "completed" }])
})

test("a question that is open during a change of options gets its answer", async () => {
  const root = await supervised(lab)
  const child = await root.spawn({ background: true })
  const asked = child.call("ask_parent", { question: "Which one?" })
  await root.notice(child, { state: "question" })
  await setOptions(lab, root, { limits: { steps: 50 } })
  await root.call("subagent_send", { sessionID: child.id, prompt: "The first." })
  expect((await asked).text).toBe("The first.")
})

test("a project without the plugin has opencode's own tools, results and stalls, and nothing of ours is stored", async () => {
  const watched = await supervised(lab, { stall_timeout: "1 second", rescue: false })
  const plain = await lab.root()
  const ignored = await hung(plain)
  ignored.hanging.text("Half ")
  await watched.notice(await hung(watched), { state: "stalled" })

  ignored.hanging.text("an answer.").end()
  await plain.notice(ignored)
  await plain.ended()
  await ignored.prompt("Once more.")
  await ignored.finish()
  await finished(watched)
  expect(await plain.notices()).toMatchObject([
    { state: "completed", text: expect.stringContaining("Half an answer.") },
  ])
  expect(plain.requests().at(-1).tools).not.toContain("session_status")
  expect(
    lab.events.all.filter((event) => event.type.startsWith("rpc.") && JSON.stringify(event).includes(plain.id)),
  ).toEqual([])
  expect(sql(lab, `select key from kv where instr(key, '${ignored.id}') or instr(key, '${plain.id}')`)).toEqual([])
})

test("a wrong option is named as an option", async () => {
  const root = await supervised(lab, { stall_timeout: 5, limits: { cost: "much" } })
  const problems = await problemsOf(lab, root)
  expect(problems.map(({ key }) => key)).toEqual(["options.limits.cost", "options.stall_timeout"])
  expect(JSON.stringify(problems)).not.toMatch(/experimental|subagent_stall_timeout/)
  const refused = await root.call("subagent", { agent: "general", description: "Task", prompt: "Do it." })
  expect(refused).toMatchObject({ error: true, text: expect.stringContaining("options.limits.cost") })
})

test.each([
  [{}, 2],
  [{ hold_parent: true }, 1],
])("with the options %j, a root that waits for a background child has %d runs", async (options, runs) => {
  const root = (await supervised(lab, options)).hold()
  await root.prompt("Delegate.")
  const child = await hung(root)
  ;(await root.step()).text("Launched.").end()
  await lab.poll("the turn to be over", async () => {
    return !lab.server.running.has(root.id) || (await rpc(lab, root, "snapshot", { sessionID: root.id })).held
  })
  root.respond()
  child.hanging.text("Found it.").end()
  await root.notice(child)
  expect(await results(lab, root)).toMatchObject([{ delivered: true }])
  expect(root.events("session.execution.started")).toHaveLength(runs)
})

test("with the same config our binary runs one supervisor, which takes the plugin's options", async () => {
  const ours = await ownLab()
  const root = await supervised(ours, { limits: { steps: 1 }, alerts: { slow: 600 } })
  const child = await hung(root)
  child.hanging.call("read", { path: "." }).end()
  await root.notice(child)

  expect(await results(ours, root)).toMatchObject([{ text: expect.stringContaining("limits.steps") }])
  expect(ours.events.all.filter((event) => event.type === "rpc.subagent.linked")).toHaveLength(1)
  expect(await problemsOf(ours, root)).toMatchObject([{ key: "options.alerts.slow" }])
  const { directory } = (await root.info()).location
  const { data } = await ours.http.get(`/plugin?location[directory]=${encodeURIComponent(directory)}`)
  expect(data.filter(({ state }) => state.status === "failed")).toEqual([])
})

test("a child in a worktree that lacks the plugin runs once, and its result arrives", async () => {
  const lab = await ownLab(bare)
  const config = { plugins: ["./ignored/plugin"] }
  const place = await project(lab, { ".gitignore": "ignored\n", "ignored/plugin/server.js": reexport }, { config })
  const child = await place.spawn({ worktree: true })
  const step = await child.step()
  child.respond((step) => step.text("Made it.").end())
  step.call("write", { path: "made.txt", content: "x" }).end()
  expect(await place.root.notice(child)).toMatchObject({
    state: "completed",
    text: expect.stringContaining("made.txt"),
  })
  expect([child.requests().length, await problemsOf(lab, place.root)]).toEqual([2, undefined])
})
