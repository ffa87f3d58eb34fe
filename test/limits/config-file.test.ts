import { randomUUID } from "node:crypto"
import { expect, test } from "vitest"
import { ownLab, sharedLab } from "#lab/vitest"
import { inLine, PROBLEM } from "../facts"
import { finished, hung, problemsOf } from "../sessions"
import { busy, task } from "./support"

const lab = await sharedLab()

const LIMITS = '{ "limits": { "steps": 2 } }'
const file = (end = "") => `{\n  "experimental": { "subagent_supervision": ${LIMITS} }${end}\n}`
const BROKEN = file('\n  "share": "disabled"')

async function project(text) {
  const directory = lab.sandbox.path(randomUUID().slice(0, 8))
  const path = `${directory}/opencode.json`
  lab.sandbox.write(path, text)
  return { root: await lab.root({ location: { directory } }), path }
}

test.each([
  ["a missing comma", BROKEN, "line 3, column 3"],
  ["curly quotes", file().replace(/"(\w+)"/g, "“$1”"), "line 2, column 3"],
  ["a variable that is not set", file().replace("2", "{env:NOT_SET}"), "line 2"],
  ["UTF-16", Buffer.from(`\uFEFF${file()}`, "utf16le"), "UTF-8"],
  ["a code fence", `\`\`\`json\n${file()}\n\`\`\``, "line 1, column 1"],
  ["a list around it", `[${file()}]`, PROBLEM.invalidFile],
  ["our key at the top", `{ "subagent_supervision": ${LIMITS} }`, inLine("subagent_supervision", '"experimental"')],
  ["our key misspelt", file().replace("subagent_supervision", "subagentSupervison"), "subagentSupervison"],
  ["`experimental` misspelt", file().replace("experimental", "experimentl"), "experimentl.subagent_supervision"],
  ["a second `experimental`", file(', "experimental": { "subagent_depth": 2 }'), "second"],
])("a file with limits and %s is named with its fault, and no subagent starts", async (_, text, fault) => {
  const { root, path } = await project(text)
  const problems = await problemsOf(lab, root)
  expect(problems).toMatchObject([{ refuses: true, message: expect.stringMatching(inLine(fault)) }])
  expect(problems[0].message).toContain(path)
  expect(await root.call("subagent", task("Go."))).toMatchObject({ error: true, text: expect.stringContaining(path) })
  expect(await root.children()).toEqual([])
})

test.each([
  ["is skipped", '{ "experimental": { "subagent_stall_timeout": 5 minutes } }'],
  ["has it at the top", '{ "subagent_stall_timeout": "5 minutes" }'],
])("a file with another of our settings that %s is named, and subagents start", async (_, text) => {
  const { root, path } = await project(text)
  expect(await problemsOf(lab, root)).toMatchObject([{ refuses: false, message: expect.stringContaining(path) }])
  await finished(root)
})

test.each([
  ["is broken, but has none of our settings", '{ "share": disabled }'],
  ["starts with a byte order mark", `\uFEFF${file()}`],
  ["has comments and trailing commas", file(', // "subagent_supervision": { "limits" }')],
  ["has an agent with a name like ours", '{ "agents": { "subagent-supervisor": { "description": "Sets limits" } } }'],
])("a file that %s is no problem of ours", async (_, text) => {
  expect(await problemsOf(lab, (await project(text)).root)).toBeUndefined()
})

test.each([
  ["the file breaks", BROKEN],
  ["its value is mistyped", file().replace(/"steps": ?2/, '"steps": "2x"')],
  ["its key is mistyped", file().replace('"steps"', '"step"')],
])("a child keeps its limit when %s under it, and mending the file lets others start", async (_, text) => {
  const { root, path } = await project(file())
  const child = await hung(root)
  // Not any update of the config will do: opencode can also read the file while it is empty.
  lab.sandbox.write(path, text)
  await lab.poll("the broken file to be read", () => problemsOf(lab, root))
  child.respond((step) => busy(step))
  busy(child.hanging)
  await root.notice(child, { state: "cancelled" })
  expect(child.requests()).toHaveLength(2)

  lab.sandbox.write(path, file())
  await lab.poll("the mended file to be read", async () => !(await problemsOf(lab, root)))
  await finished(root)
})

test("`run` shows a skipped file, a wrong stall time-out and a wrong streaming setting", async () => {
  const wrong = {
    experimental: { subagent_stall_timeout: "soon" },
    providers: { lab: { models: { m: { settings: { subagentToolStreaming: "eager" } } } } },
  }
  const own = await ownLab({
    serve: false,
    files: { "opencode.json": JSON.stringify(wrong), "~/.config/opencode/opencode.json": BROKEN },
  })
  const { stderr } = await own.run(["run", "--standalone", "Hello."])
  for (const part of ["line 3", "subagent_stall_timeout", "subagentToolStreaming"]) expect(stderr).toContain(part)
})
