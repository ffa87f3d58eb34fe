import fs from "node:fs"
import { expect, test } from "vitest"
import { ownLab } from "#lab/vitest"
import { edit, project, rpc, shell, three, write } from "./support"

test("changes outlast a crash, and an undo or an apply that a kill cuts short is finished at the next start", async () => {
  const lab = await ownLab()
  const names = Array.from({ length: 200 }, (_, index) => `files/${index}.txt`)
  const place = await project(lab, Object.fromEntries(names.map((name) => [name, "before\n"])))
  const [child, sibling] = [await place.spawn(), await place.spawn()]
  await shell(child, "for f in files/*; do echo after > $f; done")
  await write(sibling, "own.txt", "first\n")
  await child.finish()
  await place.root.notice(child)
  const contents = () => [...new Set(names.map(place.read))].toSorted()

  for (const [method, undone, content] of [
    ["undo", true, "before\n"],
    ["apply", undefined, "after\n"],
  ]) {
    // The kill follows the first file, and on all but a starved machine comes long before the last.
    const watcher = fs.watch(place.at("files"), (_, name) => name.endsWith(".txt") && void lab.server.kill())
    await rpc(lab, method, child, { agreed: names }).catch(() => {})
    watcher.close()

    await lab.restart()
    await lab.poll(`the ${method} to be finished`, async () => (await child.record()).changes.undone === undone)
    expect(contents()).toEqual([content])
    expect((await place.root.notice(child, { state: "alert", nth: undone ? 1 : 2 })).text).toContain(names[0])
    expect(fs.readdirSync(place.at("files"))).toHaveLength(names.length)
  }

  // The sibling still knows its own file, and not the other's.
  await rpc(lab, "send", sibling, { prompt: "Go on." })
  expect((await write(sibling, "own.txt", "second\n")).error).toBe(false)
  expect((await write(sibling, names[0], "stale\n")).error).toBe(true)
})

test("after a crash, a fork knows what its source wrote, and not what a sibling wrote since the source read it", async () => {
  const lab = await ownLab()
  const place = await project(lab, { "notes.md": "first\n" })
  const [source, sibling] = [await place.spawn(), await place.spawn()]
  await source.call("read", { path: "notes.md" })
  await write(source, "report.md", "half\n")
  await write(sibling, "notes.md", "by the sibling\n")
  await lab.server.kill()
  await lab.restart()
  expect((await sibling.record()).changes).toEqual({ files: 1, added: 1, removed: 1 })

  const fork = await place.root.launch("subagent_fork", { sessionID: source.id, prompt: "Finish.", background: true })
  expect(await write(fork, "notes.md", "stale\n")).toMatchObject({
    error: true,
    text: expect.stringContaining(sibling.id),
  })
  expect((await write(fork, "report.md", "whole\n")).error).toBe(false)
  expect(["notes.md", "report.md"].map(place.read)).toEqual(["by the sibling\n", "whole\n"])

  // What the source writes after the copy is not the fork's, whichever server made that.
  await rpc(lab, "send", source, { prompt: "Go on." })
  await write(source, "late.md", "by the source\n")
  await lab.server.kill()
  await lab.restart()
  await rpc(lab, "send", fork, { prompt: "Go on." })
  expect((await write(fork, "late.md", "stale\n")).error).toBe(true)
})

test("a restart shows no child more than it had seen: not by its own edit, nor for a fork whose source is gone", async () => {
  const lab = await ownLab()
  const place = await project(lab, { "f.txt": three(1, 2, 3), "notes.md": "first\n" })
  const [child, source, sibling] = [await place.spawn(), await place.spawn(), await place.spawn()]
  await child.call("read", { path: "f.txt" })
  await source.call("read", { path: "notes.md" })
  await edit(sibling, "f.txt", "3", "by the sibling")
  await write(sibling, "notes.md", "by the sibling\n")
  await edit(child, "f.txt", "1", "one")
  const fork = await place.root.launch("subagent_fork", { sessionID: source.id, prompt: "Finish.", background: true })
  await fork.finish()
  await rpc(lab, "remove", source, { sessionIDs: [source.id] })
  await lab.server.kill()
  await lab.restart()

  for (const each of [child, fork]) await rpc(lab, "send", each, { prompt: "Go on." })
  const tries = [await write(child, "f.txt", three("one", 2, 3)), await write(fork, "notes.md", "stale\n")]
  expect(tries.map(({ error }) => error)).toEqual([true, true])
})

test("a worktree outlasts a crash: its child goes on there, and all of its changes can be applied", async () => {
  const lab = await ownLab()
  const place = await project(lab, { "f.txt": three(1, 2, 3) })
  const child = await place.spawn({ worktree: true })
  await edit(child, "f.txt", "1", "one")
  await shell(child, "echo x > made.txt")
  await lab.server.kill()
  await lab.restart()

  await rpc(lab, "send", child, { prompt: "Go on." })
  await edit(child, "f.txt", "3", "three")
  expect((await write(child, place.at("f.txt"), "outside\n")).error).toBe(true)
  expect(["f.txt", "made.txt"].map(place.read)).toEqual([three(1, 2, 3), undefined])
  await rpc(lab, "apply", child)
  expect(["f.txt", "made.txt"].map(place.read)).toEqual([three("one", 2, "three"), "x\n"])
})

test("an apply that a kill cuts short after a link has taken a folder's place can be undone", async () => {
  const lab = await ownLab()
  const names = Array.from({ length: 200 }, (_, index) => `files/${index}.txt`)
  const files = { ...Object.fromEntries(names.map((name) => [name, "before\n"])), "e/k": "k\n" }
  const place = await project(lab, files)
  place.write("d/mine.txt", "not committed\n")
  const child = await place.spawn({ worktree: true })
  await shell(child, "rm -r d; ln -s e d; for f in files/*; do echo after > $f; done")
  await child.finish()
  await place.root.notice(child)
  const watcher = fs.watch(place.at("files"), (_, name) => name.endsWith(".txt") && void lab.server.kill())
  await rpc(lab, "apply", child).catch(() => {})
  watcher.close()
  await lab.restart()
  await place.root.notice(child, { state: "alert" })
  expect((await child.record()).worktree.applied).toBe(true)
  await expect(rpc(lab, "apply", child)).resolves.toMatchObject({ files: [] })
  await rpc(lab, "undo", child)
  expect(place.read("d/mine.txt")).toBe("not committed\n")
})
