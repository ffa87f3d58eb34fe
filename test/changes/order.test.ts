import { expect, test } from "vitest"
import { nesting, rules } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { project, write } from "./support"

const lab = await sharedLab({ config: [nesting, rules("allow", "subagent_remove", "subagent_cancel")] })

/** A child that has written a file and ended, and the step in which the root is to deal with that. */
async function finished({ managed, ...input } = {}) {
  const place = await project(lab)
  const manager = managed && (await place.spawn({ agent: "manager" }))
  const child = await (manager ? manager.spawn({ background: true, ...input }) : place.spawn(input))
  await write(child, "g.txt", "new\n")
  manager?.respond((step) => step.text("Done.").end())
  await child.finish()
  await place.root.notice(manager ?? child)
  await place.root.rested()
  const turn = place.root.step()
  await place.root.prompt("Deal with that.")
  return { ...place, child, sessionID: child.id, top: manager ?? child, step: await turn }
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

test.for([
  ["subagent", undefined],
  ["manager", true],
])("the remove of its %s waits for the apply that comes before it in its step", async ([, managed]) => {
  const { root, child, top, sessionID, step, read } = await finished({ worktree: true, managed })
  const since = lab.events.mark()
  step.call("subagent_changes", { sessionID, action: "apply" }).call("subagent_remove", { sessionID: top.id })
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
  ["subagent_changes for a worker", { action: "apply" }, true],
  ["subagent_fork", { prompt: "Go on.", model: "no/such" }],
])("a remove keeps the work that %s has failed to save in its step", async ([name, input, managed]) => {
  const [tool] = name.split(" ")
  const { root, child, top, sessionID, step, ...place } = await finished({ worktree: true, managed })
  place.write("g.txt", "mine\n")
  const next = root.step()
  step
    .call(tool, { sessionID, ...input })
    .call("subagent_remove", { sessionID: top.id })
    .end()
  const again = await next
  expect((await root.children()).map(({ id }) => id)).toEqual([top.id])
  expect(again.request.news).toContain(tool)

  again.call("subagent_remove", { sessionID: top.id }).end()
  await child.event("session.deleted")
})
