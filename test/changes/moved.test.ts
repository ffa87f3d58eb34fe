import { existsSync } from "node:fs"
import { expect, test } from "vitest"
import { rules } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { project, rpc, write } from "./support"

const lab = await sharedLab({ config: rules("allow", "subagent_changes", "subagent_remove") })

const move = (session, directory) =>
  session.call("execute", { code: `return await tools.opencode.session_move(${JSON.stringify({ directory })})` })

function checkout({ git, directory }) {
  git("worktree", "add", "--detach", `${directory} other`)
  return `${directory} other`
}

/** A child that has changed a file in its worktree, and ended. */
async function isolated() {
  const place = await project(lab, { "f.txt": "old\n" })
  const child = await place.spawn({ worktree: true })
  await write(child, "f.txt", "new\n")
  await child.finish()
  await place.root.notice(child)
  return { ...place, child, sessionID: child.id }
}

test("an apply names the checkout that it changed, if its caller has moved to another", async () => {
  const { root, sessionID, ...place } = await isolated()
  await move(root, checkout(place))
  const { text } = await root.call("subagent_changes", { sessionID, action: "apply" })
  expect(text).toContain(JSON.stringify(place.directory))
})

test("a worktree outlasts its subagent while the root works in it", async () => {
  const { root, child, sessionID } = await isolated()
  const { directory } = (await child.record()).worktree
  await rpc(lab, "apply", child)
  await move(root, directory)
  await root.call("subagent_remove", { sessionID })
  expect([await root.children(), existsSync(directory)]).toEqual([[], true])
})

test("a check does not pass on the project for a child that has left its worktree", async () => {
  const { root, spawn, directory } = await project(lab, { "f.txt": "good\n" })
  const child = await spawn({ worktree: true, check: "grep -q good f.txt" })
  await write(child, "f.txt", "broken\n")
  await move(child, directory)
  await child.finish()
  await root.notice(child)
  expect((await child.record()).check).toMatchObject({ passed: false, attempts: 0 })
})

test("a result names the other checkout in which its files and its check are", async () => {
  const place = await project(lab, { "f.txt": "old\n" })
  const [child, other] = [await place.spawn({ check: "test -s g.txt" }), checkout(place)]
  await move(child, other)
  await write(child, "g.txt", "new\n")
  await child.finish()
  expect((await place.root.notice(child)).text).toContain(other)
})
