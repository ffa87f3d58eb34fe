import fs from "node:fs"
import { expect, test } from "vitest"
import { ownLab } from "#lab/vitest"
import { project, rpc, shell, write } from "./support"

test("changes outlast a crash, and an undo that a kill cuts short is finished at the next start", async () => {
  const lab = await ownLab()
  const names = Array.from({ length: 200 }, (_, index) => `files/${index}.txt`)
  const place = await project(lab, Object.fromEntries(names.map((name) => [name, "before\n"])))
  const [child, sibling] = [await place.spawn(), await place.spawn()]
  await shell(child, "for f in files/*; do echo after > $f; done")
  await write(sibling, "own.txt", "first\n")
  await child.finish()
  await place.root.notice(child)
  const contents = () => [...new Set(names.map(place.read))].toSorted()

  // The kill follows the first file, and on all but a starved machine comes long before the last.
  const watcher = fs.watch(place.at("files"), (_, name) => name.endsWith(".txt") && void lab.server.kill())
  await rpc(lab, "undo", child, { agreed: names }).catch(() => {})
  watcher.close()

  await lab.restart()
  await lab.poll("the undo to be finished", async () => (await child.record()).changes.undone)
  expect(contents()).toEqual(["before\n"])
  expect(fs.readdirSync(place.at("files"))).toHaveLength(names.length)
  await rpc(lab, "apply", child)
  expect(contents()).toEqual(["after\n"])

  // The sibling still knows its own file, and not the other's.
  await rpc(lab, "send", sibling, { prompt: "Go on." })
  expect((await write(sibling, "own.txt", "second\n")).error).toBe(false)
  expect((await write(sibling, names[0], "stale\n")).error).toBe(true)
})
