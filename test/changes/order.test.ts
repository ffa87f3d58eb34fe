import { expect, test } from "vitest"
import { rules } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { project, write } from "./support"

const lab = await sharedLab({ config: rules("allow", "subagent_remove", "subagent_cancel") })

/** A child that has written a file and ended, and the step in which its parent is to deal with that. */
async function finished(input) {
  const place = await project(lab)
  const child = await place.spawn(input)
  await write(child, "g.txt", "new\n")
  await child.finish()
  await place.root.notice(child)
  await place.root.rested()
  const turn = place.root.step()
  await place.root.prompt("Deal with that.")
  return { ...place, child, sessionID: child.id, step: await turn }
}

test("an undo does not stop the task that the next call of its step gives the child", async () => {
  const { root, child, sessionID, step, read } = await finished()
  step
    .call("subagent_changes", { sessionID, action: "undo" })
    .call("subagent_send", { sessionID, prompt: "Try again." })
    .end()
  await (await root.ask()).allow()
  await child.finish("Better now.")
  await lab.poll("its result", async () => (await root.notices()).some(({ text }) => text.includes("Better now.")))
  expect(read("g.txt")).toBeUndefined()
})

test("a remove waits for the apply that comes before it in its step", async () => {
  const { root, child, sessionID, step, read } = await finished({ worktree: true })
  const since = lab.events.mark()
  step.call("subagent_changes", { sessionID, action: "apply" }).call("subagent_remove", { sessionID })
  // A remove that did not wait would be over before this.
  step.call("shell", { command: "sleep 1" }).end()
  const ask = await root.ask()
  await root.event(({ type, data }) => type === "session.tool.success" && data.metadata?.exit === 0, { since })
  await ask.allow()
  await child.event("session.deleted")
  expect(read("g.txt")).toBe("new\n")
})

test("a remove waits for a fork to have its copy, and not for its result", async () => {
  const { root, child, sessionID, step } = await finished()
  step.call("subagent_fork", { sessionID, prompt: "Go on." }).call("subagent_remove", { sessionID }).end()
  await child.event("session.deleted")
  const [fork] = await root.children()
  expect(JSON.stringify((await fork.finish()).request.messages)).toContain("g.txt")
})

test.for([
  ["subagent_changes", { action: "apply" }],
  ["subagent_fork", { prompt: "Go on.", model: "no/such" }],
])("a remove keeps the work that %s has failed to save in its step", async ([tool, input]) => {
  const { root, child, sessionID, step, ...place } = await finished({ worktree: true })
  place.write("g.txt", "mine\n")
  const next = root.step()
  step
    .call(tool, { sessionID, ...input })
    .call("subagent_remove", { sessionID })
    .end()
  const again = await next
  expect((await root.children()).map(({ id }) => id)).toEqual([sessionID])
  expect(again.request.news).toContain(tool)

  again.call("subagent_remove", { sessionID }).end()
  await child.event("session.deleted")
})
