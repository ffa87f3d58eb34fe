import { mkdirSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { project as root } from "#build/binary"
import { Checkout } from "#exporter/checkout"
import { exportSeries } from "#exporter/export"
import { Project } from "#exporter/project"
import { pullRequests } from "#patches/pull-requests"
import { scratch, script } from "../command"
import { commit, fixture, git, project, state, write } from "./fixture"

const parent = scratch()
const first = pullRequests.slice(0, 1)

const exported = (folder, series = first, options = {}) =>
  exportSeries(new Checkout(folder), project, series, { branch: "ours", ...options })

async function refused(folder, series, options) {
  const before = state(folder)
  const error = await exported(folder, series, options).catch((error) => error)
  expect(error.name).toBe("BuildError")
  expect(state(folder)).toEqual(before)
  return error.message
}

function change(folder, path, from, to) {
  write(folder, path, readFileSync(join(folder, path), "utf8").replaceAll(from, to))
}

test("one run names every cause, in the checkout and in each pull request, and changes nothing", async () => {
  const folder = await fixture(parent)
  change(folder, "packages/core/src/plugin/host.ts", "sessions", "store")
  change(folder, "packages/plugin/src/effect/session.ts", "readonly hook", "readonly message: 1; readonly hook")
  change(folder, "packages/schema/src/session-status-event.ts", "const Status", "const Renamed")
  change(folder, "services/www/src/docs/content/build/plugins/server.mdx", "### Sessions", "### Chats")
  write(folder, "packages/core/src/session/message-page.ts", "export {}\n")
  rmSync(join(folder, "packages/core/src/session/projector.ts"))
  rmSync(join(folder, "packages/core/src/database/database.ts"))
  commit(folder)
  git(folder, "branch", "ours")
  write(folder, "notes.txt", "Untracked")
  change(folder, "packages/core/src/location.ts", "directory", "folder")

  const message = await refused(folder, pullRequests)
  expect(message).toMatch(/working tree has changes: .*location\.ts, notes\.txt/)
  expect(message).toContain("The branch ours exists already")
  expect(message).toMatch(
    /plugin-session: Effect plugins get.*\n.*host\.ts: the edit uses `sessions`, which is not in scope/,
  )
  expect(message).toContain("effect/session.ts: the file already has `message`")
  expect(message).toContain("Our modules import packages/core/src/database/database.ts, which is gone")
  expect(message).toContain('server.mdx: 0 headings "### Sessions"')
  expect(message).toMatch(/session-status: `session.status` has.*\n.*0 matches, expected 1.*declaration\("Status"\): 0/)
  expect(message).toContain("session/message-page.ts exists already")
  expect(message).toContain("projector.ts: there is no such file")
})

test("opencode v1, or any other repository, is refused as such and not anchor by anchor", async () => {
  const folder = await fixture(parent)
  change(folder, "packages/core/package.json", "@opencode/core", "@opencode-ai/core")
  rmSync(join(folder, "packages/core/src/plugin"), { recursive: true })
  commit(folder)
  expect((await refused(folder)).split("\n").slice(1)).toEqual([expect.stringContaining("This is not opencode v2")])
})

test("a branch that git could not make, or commits without an author, are refused beforehand", async () => {
  const folder = await fixture(parent)
  git(folder, "branch", "ours/old")
  expect(await refused(folder, [])).toContain("The branch ours/old exists already")
  for (const branch of ["", "-f", "a b", "@{-1}"])
    expect(await refused(folder, [], { branch })).toContain("is not a valid branch name")
  git(folder, "config", "user.name", "")
  expect(await refused(folder, [], { branch: "free" })).toContain("git does not know who you are")
})

test("what is no checkout is refused, with the next step", () => {
  const folder = join(parent, "plain")
  expect(() => new Checkout(folder)).toThrow("is not a folder")
  expect(() => new Checkout(join(import.meta.filename, "below"))).toThrow("is not a folder")
  mkdirSync(folder)
  expect(() => new Checkout(folder)).toThrow("is not a git checkout")
  git(folder, "init")
  expect(() => new Checkout(folder)).toThrow("has no commit")
})

test("a wrong command line gets the usage or the names of the series, and no stack trace", async () => {
  const [none, unknown] = await Promise.all([
    script("export", []),
    script("export", [".", "--only", "unofficial-build"]),
  ])
  expect(none).toMatchObject({ code: 1, stderr: expect.stringMatching(/^Give one checkout\nUsage:/) })
  expect(unknown).toMatchObject({ code: 1, stderr: expect.stringMatching(/^No pull request.*plugin-session.*\n$/) })
})

test("--only makes a branch of one pull request and those that it needs", async () => {
  const folder = await fixture(parent)
  expect(await script("export", [folder, "--only", "subagent-tools"])).toMatchObject({ code: 0 })
  const titles = git(folder, "log", "--reverse", "--format=%s", "dev..subagent-tools").split("\n")
  expect(titles).toEqual([0, 1, 4].map((index) => pullRequests[index].title))
})

test("a module that imports a file of ours with no place in a checkout is refused, and that file is named", async () => {
  const folder = await fixture(parent)
  const { "patches/host/src/session.ts": _, ...described } = project.layout.described
  const lacking = new Project(root, { ...project.layout, described })
  await expect(exportSeries(new Checkout(folder), lacking, first, { branch: "ours" })).rejects.toThrow(
    /session\.ts has no place.*layout\.ts/,
  )
})

test("a dry run prints the diff of the real one, and writes not even an object", async () => {
  const folder = await fixture(parent)
  const before = state(folder)
  const dry = await script("export", ["packages/core", "--dry-run", "--only", "plugin-session"], folder)
  expect(state(folder)).toEqual(before)

  await exported(folder)
  const diff = git(folder, "diff-tree", "-r", "--patch", "dev", "ours")
  expect(diff).toContain("+++ b/packages/core/src/plugin/session-domain.ts")
  expect(dry.stdout.trimEnd()).toBe(`# ${first[0].title}\n\n${diff}`)
})

test("a line that Prettier would change, but no edit does, stays as it is, also in a checkout with CRLF", async () => {
  const folder = await fixture(parent)
  const path = "packages/core/src/plugin/host.ts"
  change(folder, path, "export const make", "const   odd = [ 'spacing' ];\n\n// One.\n// Two.\nexport const make")
  commit(folder)
  git(folder, "config", "core.autocrlf", "true")
  rmSync(join(folder, path))
  git(folder, "checkout", path)
  expect(readFileSync(join(folder, path), "utf8")).toContain("\r\n")

  await exported(folder)
  const text = git(folder, "show", `ours:${path}`)
  expect(text).toContain("const   odd = [ 'spacing' ];\n")
  expect(text).toContain("\n    ...PluginSessionDomain.make(sessions),\n")
})
