import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { undoAll } from "./prepared"
import { edit, meanwhile, project, rpc, started, write } from "./support"

const lab = await sharedLab()

async function pair() {
  const place = await project(lab, { "a.txt": "one\n" })
  const [child, sibling] = [await place.spawn(), await place.spawn()]
  const work = async () => {
    await edit(sibling, "a.txt", "one", "two")
    await write(sibling, "new.txt", "new\n")
  }
  return { place, child, sibling, work, both: () => ["a.txt", "new.txt"].map(place.read) }
}

const WIPE = "git checkout -q . && git clean -fq"

async function afterWriting(child, work, command) {
  const step = await started(lab, child)
  await work()
  step.call("shell", { command }).end()
  await child.step()
}

test.each([
  ["its model was writing", afterWriting],
  ["it ran", (child, work, command) => meanwhile(lab, child, work, command)],
])("the undo of a command brings back what it wiped of a sibling's edits from while %s", async (_, run) => {
  const { child, work, both } = await pair()
  await run(child, work, WIPE)
  expect(both()).toEqual(["one\n", undefined])
  expect((await rpc(lab, "changes", child, { stat: true })).files).toMatchObject([
    { path: "a.txt", status: "modified", shell: true },
    { path: "new.txt", status: "deleted", shell: true },
  ])
  await undoAll(lab, child)
  expect(both()).toEqual(["two\n", "new\n"])
})

test.each([
  ["takes its edit back", (sibling) => edit(sibling, "a.txt", "two", "one")],
  ["is undone", (sibling) => rpc(lab, "undo", sibling)],
])("a sibling that %s during a command gives that command no change", async (_, back) => {
  const { child, sibling, work } = await pair()
  await meanwhile(lab, child, () => work().then(() => back(sibling)))
  expect((await rpc(lab, "changes", child)).files).toEqual([])
})
