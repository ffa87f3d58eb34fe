import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { specifiers } from "#exporter/imports"
import { parse } from "#exporter/syntax"
import { pullRequests } from "#patches/pull-requests"
import { scratch, script } from "../command"
import { fixture, git, project, state, typecheck } from "./fixture"

const parent = scratch()

const folder = await fixture(parent)
const before = state(folder)
const exported = await script("export", ["."], folder)
const after = state(folder)
if (exported.code !== 0) throw new Error(exported.stderr)

const commits = git(folder, "rev-list", "--reverse", "dev..subagent-supervision").split("\n")
const paths = (...args) => git(folder, ...args).split("\n")
const ours = paths("diff", "--name-only", "--diff-filter=A", "dev", commits.at(-1))
const changed = paths("diff", "--name-only", "dev", commits.at(-1), "--", "*.ts")
const read = (path) => readFileSync(join(folder, path), "utf8")

git(folder, "switch", "subagent-supervision")

test("each pull request is one conventional commit on a new branch, and nothing else changes", () => {
  const messages = commits.map((id) => git(folder, "log", "-1", "--format=%B", id))
  expect(messages).toEqual(pullRequests.map(({ title, body }) => `${title}\n\n${body}`))
  for (const message of messages) expect(message).toMatch(/^(feat|fix)\((core|plugin|tui)\): [a-z].{10,65}\n\n\S/)
  expect({ ...after, branches: ["dev"], objects: before.objects }).toEqual(before)
  expect(after.branches).toEqual(["dev", "subagent-supervision"])
})

test("it gives the steps that upstream asks for, in order", () => {
  const steps = [
    "experimental",
    "ISSUE.md",
    "design approval",
    "origin/dev",
    "git switch subagent-supervision",
    "bun install",
    "packages/protocol generate",
    "packages/client generate",
    "bun run check",
    "packages/core test",
    "against dev",
    "PR.md",
  ]
  expect(exported.stdout).toMatch(new RegExp(steps.join("[^]*")))
})

test("no file turns the type check off", () => {
  for (const path of ours) expect(read(path), path).not.toMatch(/@ts-(nocheck|ignore)/)
})

test("each copied module differs from the binary's only in its imports", () => {
  const code = (path, text) =>
    parse(path, text)
      .statements.map((each) => each.getFullText())
      .filter((each) => !each.trimStart().startsWith("import "))
      .join("")
      .replace(/[\s,]/g, "")
  const renamed = (text) => Object.entries(project.layout.renamed).reduce((all, pair) => all.replaceAll(...pair), text)
  for (const [path, copy] of Object.entries(project.layout.copied))
    expect(code(path, read(copy)), path).toBe(code(path, renamed(project.read(path))))
})

test("no file imports anything by a name of this project", () => {
  const imported = changed.flatMap((path) => specifiers(parse(path, read(path))).map((each) => each.text))
  expect(imported).toContain("./session/lineage.js")
  expect(imported.filter((specifier) => /^#|^packages\/|runtime\//.test(specifier))).toEqual([])
})

test("all together type-check against the published packages", async () => {
  expect(await typecheck(folder, changed)).toMatchObject({ code: 0, stdout: "" })
})

test("the route that lists messages loses its own paging, and the imports of that", () => {
  const handler = read("packages/server/src/handlers/message.ts")
  expect(handler).toContain('import { SessionMessagePage } from "@opencode/core/session/message-page"')
  expect(handler).not.toMatch(/\b(Schema|Cursor|decoded)\b/)
})

test("the docs get one section for each change, behind the section that it extends", () => {
  expect(read("services/www/src/docs/content/build/plugins/server.mdx").match(/^#+ .*/gm)).toEqual([
    "### Sessions",
    "#### Reference",
    "### Subagent tools",
    "### Session lineage",
    "### Session status",
    "### Child forks",
    "### Session history",
  ])
})

test("each text follows upstream's template and says what was not run", () => {
  const template = [
    "Issue for this PR",
    "Type of change",
    "What does this PR do?",
    "How did you verify your code works?",
  ]
  for (const { name } of pullRequests) {
    const text = project.read(`patches/${name}/PR.md`)
    expect(text.match(/(?<=^### ).*/gm)).toEqual([...template, "Screenshots / recordings", "Checklist"])
    expect(text).toContain("Not run:")
  }
})
