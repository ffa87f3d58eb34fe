import fs from "node:fs"
import path from "node:path"
import { expect, onTestFinished, test, vi } from "vitest"
import { ChangesTrees } from "#core/changes/trees"
import { git, temporary } from "./project"

/** A project with a repository of snapshots. `read` gives each changed file's text from before and after. */
function snapshotted() {
  const [root, data] = [temporary(), temporary()]
  const trace = path.join(data, "trace")
  vi.stubEnv("XDG_DATA_HOME", data)
  vi.stubEnv("GIT_TRACE", trace)
  onTestFinished(() => void vi.unstubAllEnvs())
  const { GIT_DIR } = ChangesTrees.snapshots("project", root).env
  git(root, ["init"])
  git(root, ["init", "--bare", GIT_DIR])
  const between = ChangesTrees.ofSteps()
  return {
    snapshot(files) {
      for (const [file, text] of Object.entries(files))
        if (text === undefined) fs.rmSync(path.join(root, file))
        else fs.writeFileSync(path.join(root, file), text)
      const own = ["--git-dir", GIT_DIR, "--work-tree", root]
      git(root, [...own, "add", "--all"])
      return git(root, [...own, "write-tree"]).trim()
    },
    async read(from, to, wanted = (_file) => true) {
      const changes = await between("project", root, { from, to }, wanted)
      const texts = ({ from, to }) => [from, to].map(({ data }) => data?.bytes.toString())
      return Object.fromEntries([...changes].map(([file, change]) => [file, texts(change)]))
    },
    ran: (command) => fs.readFileSync(trace, "utf8").split(`git ${command} `).length - 1,
  }
}

test("steps with the same snapshots share one comparison and one check-out", async () => {
  const { snapshot, read, ran } = snapshotted()
  const [from, to] = [snapshot({ a: "1", b: "1" }), snapshot({ a: "2", b: undefined })]
  const both = { a: ["1", "2"], b: ["1", undefined] }
  expect(await Promise.all([read(from, to), read(from, to), read(from, to, (file) => file === "a")])).toEqual([
    both,
    both,
    { a: both.a },
  ])
  expect([ran("diff-tree"), ran("checkout-index")]).toEqual([1, 2])
})

test("steps that overlap each get the contents of their own snapshots", async () => {
  const { snapshot, read } = snapshotted()
  const trees = [snapshot({ a: "1", b: "1" }), snapshot({ a: "2", b: "2" }), snapshot({ a: "3", c: "3" })]
  expect(await Promise.all([read(trees[0], trees[1]), read(trees[0], trees[2]), read(trees[1], trees[2])])).toEqual([
    { a: ["1", "2"], b: ["1", "2"] },
    { a: ["1", "3"], b: ["1", "2"], c: [undefined, "3"] },
    { a: ["2", "3"], c: [undefined, "3"] },
  ])
})

test("a deleted .gitattributes still gives the line ends of a file that was deleted with it", async () => {
  const { snapshot, read } = snapshotted()
  const from = snapshot({ ".gitattributes": "* text eol=crlf\n", a: "1\r\n" })
  const to = snapshot({ ".gitattributes": undefined, a: undefined })
  await read(from, to, (file) => file !== "a")
  expect((await read(from, to)).a).toEqual(["1\r\n", undefined])
})
