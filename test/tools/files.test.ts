import { expect, test } from "vitest"
import { stock } from "#lab/binary"
import { sharedLab } from "#lab/vitest"
import { project, shell } from "../changes/support"
import { statusOf } from "./support"

const lab = await sharedLab()

const write = (child, path) => child.call("write", { path, content: "Text" })

async function run(child, path) {
  await child.prompt("Once more.")
  await write(child, path)
  await child.finish()
  await child.idle()
}

async function started(path) {
  const root = await lab.root()
  const child = await root.spawn()
  await write(child, path)
  return { root, child }
}

async function ended(path) {
  const { root, child } = await started(path)
  await child.finish()
  await child.result
  await root.rested()
  return { root, child }
}

test("a status has the files of a run that goes on, and of those before a compaction", async () => {
  const { root, child } = await ended("first.md")
  await child.compact()
  await child.prompt("Once more.")
  await write(child, "second.md")
  expect((await statusOf(root, child)).files).toEqual(["first.md", "second.md"])
  await write(child, "third.md")
  await child.finish()
  await root.rested()
  expect((await statusOf(root, child)).files).toEqual(["first.md", "second.md", "third.md"])
})

test("a status has the files of a run that a crash cut off, also after a later run and a compaction", async () => {
  const { root, child } = await started("cut.md")
  await child.step()
  await lab.server.kill()
  await lab.restart()
  await run(child, "later.md")
  await child.compact()
  expect((await statusOf(root, child)).files).toEqual(["cut.md", "later.md"])
})

test("a status has the files of a run that stock made between two of ours", async () => {
  const { root, child } = await ended("before.md")
  expect((await statusOf(root, child)).files).toEqual(["before.md"])
  await root.rested()
  await lab.restart({ binary: stock() })
  await run(child, "between.md")
  await lab.restart()
  await run(child, "after.md")
  expect((await statusOf(root, child)).files).toEqual(["before.md", "between.md", "after.md"])
})

test("a status has the files that an imported child changed before it came here", async () => {
  const { root, child: source } = await ended("there.md")
  const { info, messages } = (await lab.http.get(`/experimental/session/${source.id}/export`)).data
  await source.remove()
  const id = `${info.id}x`
  await lab.http.post("/experimental/session/import", { info: { ...info, id }, messages, location: info.location })
  const child = lab.server.session(id)
  await run(child, "here.md")
  expect((await statusOf(root, child)).files).toEqual(["there.md", "here.md"])
})

test("a status has the files that changed during the child's commands, and not those of a sibling", async () => {
  const { root, spawn } = await project(lab, { "a.txt": "one\n", "b.txt": "one\n" })
  const [child, sibling] = [await spawn(), await spawn()]
  await write(sibling, "other.txt")
  await shell(child, "echo two > a.txt && rm b.txt")
  await child.finish()
  expect((await statusOf(root, child)).files).toEqual(["a.txt", "b.txt"])
})
