import fs from "node:fs"
import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { project, rpc, shell } from "./support"

const lab = await sharedLab()

async function undo(child) {
  const { files } = await rpc(lab, "changes", child)
  await rpc(lab, "undo", child, { agreed: files.map(({ path }) => path) })
}

async function withKey(input) {
  const place = await project(lab, { "plain.txt": "plain\n" })
  place.write("certs/my key", "secret\n")
  fs.chmodSync(place.at("certs/my key"), 0o600)
  const mode = (file) => (fs.statSync(place.at(file)).mode & 0o777).toString(8)
  return { place, mode, child: await place.spawn(input) }
}

test.each([
  ["deleted", { command: "rm 'certs/my key' plain.txt" }],
  ["deleted from its folder", { command: "rm 'my key' ../plain.txt", workdir: "certs" }],
  ["moved", { command: "mv certs moved" }],
  ["made executable", { command: "chmod u+x certs/*" }],
  ["changed, and later deleted", { command: "sed -i s/secret/other/ certs/*" }, { command: "rm -r certs" }],
])("a private file that a command %s is private after the undo", async (_, ...calls) => {
  const { place, mode, child } = await withKey()
  const plain = mode("plain.txt")
  for (const call of calls) {
    await child.call("shell", call)
    await rpc(lab, "changes", child)
  }
  await undo(child)
  expect([place.read("certs/my key"), mode("certs/my key"), mode("plain.txt")]).toEqual(["secret\n", "600", plain])
})

test("a private file that a command made is private when the undo is taken back", async () => {
  const { mode, child } = await withKey()
  await shell(child, "umask 077; echo token > token")
  await undo(child)
  await rpc(lab, "apply", child)
  expect(mode("token")).toBe("600")
})

test("a private file whose deletion was applied from a worktree is private after the undo", async () => {
  const { place, mode, child } = await withKey({ worktree: true })
  await shell(child, "rm -r certs")
  await rpc(lab, "apply", child)
  expect(place.read("certs/my key")).toBeUndefined()
  await undo(child)
  expect(mode("certs/my key")).toBe("600")
})
