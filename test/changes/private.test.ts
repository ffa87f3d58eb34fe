import fs from "node:fs"
import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { edit, project, rpc, shell } from "./support"

const lab = await sharedLab()

async function undo(child) {
  const { files } = await rpc(lab, "changes", child)
  await rpc(lab, "undo", child, { agreed: files.map(({ path }) => path) })
}

/** A project that has these files, each with its permissions and all with the same text. */
async function withFiles(modes, input) {
  const place = await project(lab, Object.fromEntries(Object.keys(modes).map((file) => [file, "text\n"])))
  for (const [file, mode] of Object.entries(modes)) fs.chmodSync(place.at(file), mode)
  const mode = (file) => (fs.statSync(place.at(file)).mode & 0o777).toString(8)
  const now = (files = Object.keys(modes)) => Object.fromEntries(files.map((file) => [file, mode(file)]))
  return { place, now, child: await place.spawn(input) }
}

const FILES = { "certs/my key": "600", "plain.txt": "644", "run.sh": "755" }

test.each([
  ["rm 'certs/my key' plain.txt run.sh"],
  ["cd certs && rm 'my key' ../plain.txt"],
  [{ command: "rm 'my key' ../plain.txt", workdir: "certs" }],
  ["mv certs moved"],
  ["chmod u+x certs/*"],
  ["sed -i s/text/other/ certs/*", "rm -r certs"],
  ["echo other > new && mv new 'certs/my key'"],
  ["rm 'certs/my key'", "mkdir -p certs; echo other > 'certs/my key'"],
  ["chmod 700 plain.txt; chmod 600 run.sh"],
  ["mv plain.txt moved && chmod 600 moved"],
])("files have their permissions again after the undo of %j", async (...calls) => {
  const { place, now, child } = await withFiles(FILES)
  for (const call of calls) {
    await child.call("shell", call.command ? call : { command: call })
    await rpc(lab, "changes", child)
  }
  await undo(child)
  expect([place.read("certs/my key"), now()]).toEqual(["text\n", FILES])
})

test("a file that the user has made private between two edits stays so", async () => {
  const { place, now, child } = await withFiles({ f: "644" })
  await edit(child, "f", "text", "one")
  fs.chmodSync(place.at("f"), "600")
  await edit(child, "f", "one", "two")
  await undo(child)
  expect([place.read("f"), now()]).toEqual(["text\n", { f: "600" }])
})

test.each([false, true])("new files with equal bytes each keep their permissions (worktree: %s)", async (worktree) => {
  const { now, child } = await withFiles(FILES, { worktree })
  await shell(child, "touch a b c; chmod 644 a c; chmod 600 b")
  if (worktree) await rpc(lab, "apply", child)
  await undo(child)
  await rpc(lab, "apply", child)
  expect(now(["a", "b", "c"])).toEqual({ a: "644", b: "600", c: "644" })
})

test("a private file stays so when what was done to it in a worktree is applied and undone", async () => {
  const { place, now, child } = await withFiles({ ...FILES, tool: "600" }, { worktree: true })
  await shell(child, "rm -r certs plain.txt; chmod +x tool")
  await rpc(lab, "apply", child)
  expect([place.read("certs/my key"), now(["tool"])]).toEqual([undefined, { tool: "700" }])
  await undo(child)
  expect(now()).toEqual({ ...FILES, tool: "600" })
})
