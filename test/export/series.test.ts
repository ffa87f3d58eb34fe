import { readFileSync } from "node:fs"
import { join, posix } from "node:path"
import { describe, expect, test } from "vitest"
import { specifiers } from "#exporter/imports"
import { parse } from "#exporter/syntax"
import { pullRequests as all } from "#build/patches/pull-requests"
import { scratch, script } from "../command"
import { stackTests } from "./stack"
import { fixture, git, install, project as anyProject, state, upstreams } from "./fixture"

const parent = scratch()

describe.each(upstreams)("on %s", async (upstream) => {
  const project = anyProject.on(upstream)
  const pullRequests = all.filter(({ only }) => !only || only.on === upstream)
  const folder = await fixture(parent, upstream)
  const before = state(folder)
  const exported = await script("export", ["."], folder)
  const after = state(folder)
  if (exported.code !== 0) throw new Error(exported.stderr)

  const commits = git(folder, "rev-list", "--reverse", "dev..subagent-supervision").split("\n")
  const paths = (...args) => git(folder, ...args).split("\n")
  const added = (from, to) => paths("diff", "--name-only", "--diff-filter=A", from, to)
  const ours = added("dev", commits.at(-1))
  const read = (path) => readFileSync(join(folder, path), "utf8")

  git(folder, "switch", "subagent-supervision")
  const { typecheck, bun: runBun } = install(folder, upstream)

  test("each pull request is one conventional commit on a new branch, and nothing else changes", () => {
    const messages = commits.map((id) => git(folder, "log", "-1", "--format=%B", id))
    expect(messages).toEqual(pullRequests.map(({ title, body }) => `${title}\n\n${body}`))
    for (const message of messages) expect(message).toMatch(/^(feat|fix)\((core|plugin|tui)\): [a-z].{10,65}\n\n\S/)
    expect({ ...after, branches: ["dev"], objects: before.objects }).toEqual(before)
    expect(after.branches).toEqual(["dev", "subagent-supervision"])
  })

  test("it says which upstream it found, which tests stay, and the steps that upstream asks for, in order", () => {
    expect(exported.stderr).toContain(`like opencode ${upstream}.`)
    expect(exported.stderr).toMatch(/have no types, and stay here:\n {2}- runtime\/core\/test/)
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

  stackTests({ upstream, project, folder, exported, ours, bun: runBun })

  test("the unit tests that have types go along, and no file turns the type check off", () => {
    expect(ours).toEqual(expect.arrayContaining(project.layout.typedTests.map((path) => project.copy(path))))
    for (const path of ours) expect(read(path), path).not.toMatch(/@ts-(nocheck|ignore)/)
  })

  test("a module that no edit touches differs from the binary's only in its imports", () => {
    const edited = pullRequests
      .flatMap(({ edits }) => edits.flatMap((edit) => edit.file))
      .filter((file) => file[0] === "#")
    const untouched = project
      .files("runtime/core/src")
      .filter((path) => ours.includes(project.copy(path)) && !edited.some((file) => project.resolve(file) === path))
    const code = (path, text) =>
      parse(path, text)
        .statements.map((each) => each.getFullText())
        .filter((each) => !each.trimStart().startsWith("import "))
        .join("")
        .replace(/[\s,]/g, "")
    const renamed = (text) =>
      Object.entries(project.layout.renamed).reduce((all, pair) => all.replaceAll(...pair), text)
    expect(untouched.length).toBeGreaterThan(30)
    for (const path of untouched)
      expect(code(path, read(project.copy(path))), path).toBe(code(path, renamed(project.read(path))))
  })

  test("no commit imports a file of a later one, or anything by a name of this project", () => {
    for (const id of commits) {
      const later = new Set(
        id === commits.at(-1) ? [] : added(id, commits.at(-1)).map((path) => path.replace(/\.tsx?$/, "")),
      )
      for (const path of paths("diff", "--name-only", `${id}~`, id).filter((each) => /\.tsx?$/.test(each))) {
        const text = ours.includes(path) ? read(path) : git(folder, "show", `${id}:${path}`)
        for (const { text: specifier } of specifiers(parse(path, text))) {
          const target = specifier.startsWith(".")
            ? posix.join(posix.dirname(path), specifier.replace(/\.js$/, ""))
            : specifier.replace(/^@opencode\/(\w+)/, "packages/$1/src")
          expect(later.has(target), `${path} imports ${specifier}`).toBe(false)
          expect(specifier, path).not.toMatch(/^#|^packages\/|^vitest$/)
        }
      }
    }
  })

  // A "Missing dependencies" here means that a module needs a service which its patch's source.ts does not give it.
  test("the result type-checks against upstream's published plugin, schema, client and layer graph", async () => {
    expect(await typecheck()).toMatchObject({ code: 0, stdout: "" })
  }, 600_000)

  test("our unit tests pass under upstream's test runner, which is given what they import", async () => {
    // The others need upstream's real services, which the stand-in only describes.
    const units = project.layout.typedTests.map((path) => `./${project.copy(path)}`)
    const result = await runBun("test", "--timeout=120000", ...units)
    expect(result.stderr).toMatch(/ 0 fail\n/)
    expect(result.stderr).toContain(`across ${units.length} file`)
    expect(JSON.parse(read("packages/core/package.json")).dependencies).toHaveProperty("partial-json")
    expect(JSON.parse(read("packages/core/package.json")).devDependencies).toHaveProperty("@types/ms")
  })

  test("the docs get one section for each change, behind the section that it extends", () => {
    const headings = (page) => read(`services/www/src/docs/content/${page}.mdx`).match(/^#+ .*/gm)
    expect(headings("tools").slice(3)).toEqual([
      "### Subagent state",
      "### Supervising subagents",
      "### Subagent alerts",
      ...(upstream === "2.2.5" ? ["### Subagent results"] : []),
      "## The next chapter",
    ])
    expect(headings("build/plugins/server")).toEqual([
      "### Sessions",
      "#### Reference",
      "### Session lineage",
      "### Session history",
    ])
  })
})

test("each text follows upstream's template and says what was not run", () => {
  const template = [
    "Issue for this PR",
    "Type of change",
    "What does this PR do?",
    "How did you verify your code works?",
  ]
  for (const { name } of all) {
    const text = anyProject.read(`build/patches/${name}/PR.md`)
    expect(text.match(/(?<=^### ).*/gm)).toEqual([...template, "Screenshots / recordings", "Checklist"])
    expect(text).toContain("Not run:")
  }
})
