import { readFileSync } from "node:fs"
import { expect, onTestFinished, test } from "vitest"
import { isSubagentEvent } from "#api/event"
import { findIn, invent } from "#demo/findings"
import { generate } from "#docs/generate"
import { centPerToken, merge, rescueAfter, rules, stallAfter } from "#lab/config"
import { attach } from "#lab/terminal"
import { sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { run } from "../command"
import { packageFiles } from "../plugins/package"
import { finished, hung, problemsOf, rootWith } from "../sessions"
import { blocks, exchanges, pages, shown, steady } from "./manual"

// The server is the background service, so the pages' commands find it as they stand.
const lab = await sharedLab({ service: true })
const findings = invent()
const report = `${findings.join("\n")}\n`
const impatient = stallAfter("2 seconds")

/** The pages call the stuck subagent by this ID, or by its end. */
const withID = (text, child) => text.replace(/(ses_\w+)?S729J/g, (_, whole) => (whole ? child.id : child.id.slice(-5)))

/** Types a page's command into a shell in one of the sandbox's folders, and compares what it prints. */
async function type({ input, output }, folder) {
  const launch = lab.launch()
  const script = `${input.replace(/^opencode-supervise/, '"$0"')} 2>&1`
  const options = { cwd: lab.sandbox.path(folder), env: lab.sandbox.env(launch) }
  const { code, stdout } = await run("sh", ["-c", script, launch.binary], options)
  expect(steady(stdout.replaceAll(launch.binary, "opencode-supervise"))).toMatch(shown(output))
  return code
}

/** Runs a page's code with these variables. */
const evaluate = (code, scope) =>
  new Function(...Object.keys(scope), `return (async () => {${code}})()`)(...Object.values(scope))

async function stuck(root) {
  const child = await hung(root, { description: "Audit the handlers" })
  startFile(child.hanging, "audit.md").lines(findings)
  await child.reaches("stalled")
  return child
}

const stepOfFork = (root, source) =>
  lab.model.take((request) => request.parentID === root.id && request.sessionID !== source.id)

test("the generated reference is up to date", async () => {
  for (const { path, text } of await generate(lab)) expect(readFileSync(path, "utf8"), "Run `npm run docs`").toBe(text)
})

test("a person rescues a subagent with the commands of rescue.md", async () => {
  const root = await rootWith(lab, "person", impatient)
  await lab.http.patch(`/session/${root.id}`, { title: "Review the API" })
  const child = await stuck(root)
  for (const { input, output } of exchanges("docs/rescue.md", "console", "$"))
    expect(await type({ input: withID(input, child), output }, "person")).toBe(0)
  expect(lab.sandbox.read("person/saved.md")).toBe(report)
  expect(findIn((await stepOfFork(root, child)).request.text)).toEqual(findings)
  expect((await child.record()).ending).toEqual({ reason: "cancelled", by: "user" })
  await root.remove()
})

test("a newcomer rescues a subagent with the commands of the README", async () => {
  const root = await rootWith(lab, "newcomer", {})
  await lab.http.patch(`/session/${root.id}`, { title: "Review the API" })
  const child = await root.spawn({ description: "Audit the handlers" })
  await startFile(await child.step(), "audit.md").lines(findings)
  await lab.poll("the draft", async () => (await child.record()).step?.chars > report.length)
  for (const { input, output } of exchanges("README.md", "console", "$"))
    expect(await type({ input: withID(input, child), output }, "newcomer")).toBe(0)
  expect(lab.sandbox.read("newcomer/saved.md")).toBe(report)
  expect(findIn((await child.finish("The audit is done.")).request.text)).toEqual(findings)
  expect((await child.result).text).toContain("The audit is done.")
  await root.remove()
})

test("the sidebar looks as it does in rescue.md", async () => {
  const root = await rootWith(lab, "sidebar", merge(impatient, rules("ask", "shell")))
  await finished(root, "None.", { agent: "explore", description: "Find unused exports" })
  const asking = await hung(root, { description: "Bump the version" })
  asking.hanging.call("shell", { command: "npm version minor" }).end()
  await stuck(root)
  const terminal = attach(lab, root)
  onTestFinished(() => terminal.close())
  const sidebar = await terminal.shows("stalled", "sidebar")
  expect(steady(sidebar)).toMatch(shown(`…${blocks("docs/rescue.md", "text")[0]}…`))
})

test("a parent rescues a subagent with the calls of parent.md", async () => {
  const root = await rootWith(lab, "parent", impatient)
  const child = await stuck(root)
  expect(steady((await root.notice(child)).text)).toMatch(shown(blocks("docs/parent.md", "text")[0]))
  const meanwhile = {
    session_messages() {},
    async subagent_fork() {
      const step = await stepOfFork(root, child)
      startFile(step, "audit.md").lines(findIn(step.request.text)).finish().end()
      await lab.session(step.request.sessionID).finish("I wrote 40 findings to audit.md.")
    },
    subagent_cancel: async () => (await root.ask()).allow(),
  }
  for (const { input, output } of exchanges("docs/parent.md", "text", ">")) {
    const [, tool, json] = /^(\w+) (.*)/.exec(withID(input, child))
    const [result] = await Promise.all([root.call(tool, JSON.parse(json)), meanwhile[tool]()])
    expect(steady(result.text)).toMatch(shown(output))
  }
  expect(lab.sandbox.read("parent/audit.md")).toBe(report)
  expect((await child.record()).ending).toEqual({ reason: "cancelled", by: "agent" })
})

test("the job of run.md rescues one subagent, stops another at its limit, and exits with 3", async () => {
  const config = merge(JSON.parse(blocks("docs/run.md", "json")[0]), rescueAfter("2 seconds"), centPerToken)
  lab.sandbox.write("ci/opencode.json", JSON.stringify(config))
  const first = lab.model.take((request) => request.news.includes("then migrate the tests"))
  const job = type(exchanges("docs/run.md", "console", "$")[0], "ci")
  const root = lab.session((await first).request.sessionID).hold()
  const next = () => lab.model.take((request) => request.parentID === root.id)
  const task = (description) => ({ agent: "general", description, prompt: description, background: true })

  ;(await first).call("subagent", task("Audit the handlers")).end()
  startFile(await next(), "audit.md").lines(findings)
  const answer = async (text) => (await root.step()).text(text).end()
  await answer("The audit has started.")
  const restarted = await next()
  expect(findIn(restarted.request.text)).toEqual(findings)
  restarted.text("Done.").end()

  const woken = await root.step()
  woken.call("subagent", task("Migrate the tests")).end()
  await answer("The migration has started.")
  ;(await next()).call("read", { path: "opencode.json" }).end({ tokens: { input: 1, output: 210 } })
  await answer("The audit is in audit.md. The migration ran out of budget.")
  expect(await job).toBe(3)
})

test("the plugin of plugins.md forks a stalled subagent and stops the original", async () => {
  const files = { ...packageFiles, ".opencode/plugins/rescue.ts": blocks("docs/plugins.md", "ts")[0] }
  for (const [file, text] of Object.entries(files)) lab.sandbox.write(`plugin/${file}`, text)
  const root = await rootWith(lab, "plugin", impatient)
  const child = await hung(root)
  startFile(child.hanging, "audit.md").lines(findings)
  expect(findIn((await stepOfFork(root, child)).request.text)).toEqual(findings)
  expect((await child.reaches("idle")).ending).toEqual({ reason: "cancelled", by: "plugin" })
})

test("the client of plugins.md is told when a tree works and when it is done", async () => {
  const since = lab.events.mark()
  const root = await lab.root()
  await finished(root)
  await lab.until("the tree to rest", () =>
    lab.events
      .since(since)
      .some(
        (event) =>
          isSubagentEvent(event, "tree") && event.data.rootSessionID === root.id && event.data.state === "idle",
      ),
  )
  const client = { event: { subscribe: () => lab.events.since(since) } }
  const states = []
  const show = (id, state) => id === root.id && states.push(state)
  await evaluate(blocks("docs/plugins.md", "ts")[1].replace(/^import .*/, ""), { isSubagentEvent, client, show })
  expect([states[0], states.at(-1)]).toEqual(["working", "idle"])
})

// A block that is marked "json settings" has only our settings, without the keys of the config around them.
const wrapped = (text) => `{ "experimental": { "subagent_supervision": ${text} } }`
const configsOf = (page) => [...blocks(page, "json"), ...blocks(page, "json settings").map(wrapped)]
const configs = pages.flatMap((page) => configsOf(page).map((text, index) => [index + 1, page, text]))

test.each(configs)("opencode takes all of config %i in %s", async (index, page, text) => {
  const folder = `${page.replace(/\W/g, "-")}-${index}`
  const root = await rootWith(lab, folder, JSON.parse(text))
  expect(await problemsOf(lab, root)).toBeUndefined()
  const loaded = await lab.http.get(`/config?location[directory]=${encodeURIComponent(lab.sandbox.path(folder))}`)
  expect(loaded.find((entry) => entry.path?.includes(folder) && entry.info).info).toMatchObject(JSON.parse(text))
})

test("a wrong setting is worded as in settings.md", async () => {
  const root = await rootWith(lab, "wrong", { experimental: { subagent_supervision: { alerts: { slow: 600 } } } })
  expect((await problemsOf(lab, root)).map(({ message }) => message)).toEqual(blocks("docs/settings.md", "text"))
})

test("the test in testing.md passes", async () => {
  const [, body] = /async \(\) => \{(.*)\}\)$/s.exec(blocks("docs/contributing/testing.md", "ts")[0])
  await evaluate(body, { lab, expect })
  expect.hasAssertions()
})

test("without the supervision plugin of settings.md, the command says that this may be the cause", async () => {
  await rootWith(lab, "off", { plugins: ["-opencode.tool.supervise"] })
  const output = "…its config turns off the plugin opencode.tool.supervise.…"
  expect(await type({ input: "opencode-supervise subagent list", output }, "off")).toBe(1)
})
