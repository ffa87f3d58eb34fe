import { expect, test } from "vitest"
import { ChangesReport } from "#core/changes/report"
import { project } from "./project"

test("the list after each edit is the whole description, and reads only the file that was edited", async () => {
  const p = await project({ "b.txt": "one\n" })
  const read = []
  const filesOf = ChangesReport.lister({
    ...p.logs,
    content: (child, id) => (read.push(id), p.logs.content(child, id)),
  })
  const list = async () => {
    read.length = 0
    const files = await p.run(filesOf(await p.steps("child")))
    expect(files).toEqual((await p.report("child")).files)
    return [files.length, read.length]
  }
  const after = async (file, text) => (await p.edit("child", file, () => p.write(file, text)), list())
  expect(await after("b.txt", "two\n")).toEqual([1, 2])
  expect(await after("a.txt", "new\n")).toEqual([2, 2])
  expect(await after("a.txt", "new\nmore\n")).toEqual([2, 2])
  expect(await after("b.txt", "one\n")).toEqual([1, 0])
  await p.undo("child")
  expect(await list()).toEqual([1, 2])
})
