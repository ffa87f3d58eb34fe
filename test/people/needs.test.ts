import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { base, dollars } from "../limits/support"
import { finished, hung } from "../sessions"

const lab = await sharedLab({
  config: [...base, { permissions: [{ action: "shell", resource: "echo *", effect: "ask" }] }],
})
const subagent = (...args) => lab.run(["subagent", ...args, "--server", lab.server.url])
const rpc = (method, input) => lab.http.rpc("subagent", method, input)

/** The IDs of the rows that need a person, each with the verb of its remedy. */
const remedies = (stdout) => [...stdout.matchAll(/ subagent (\w+) (ses_\w+)/g)].map(([, verb, id]) => [id, verb])

async function failed(root, description, status = 400) {
  const child = await hung(root, { description })
  child.hanging.fail(status, { message: `No, says ${description}` })
  await root.notice(child)
  return child
}

test("list puts what needs a person first, and a failure stays until it is dealt with, also across a restart", async () => {
  const root = await lab.root()
  const names = ["Kept", "Retried", "Forked", "Dismissed"]
  const [kept, retried, forked, dismissed] = await names.reduce(
    async (all, name) => [...(await all), await failed(root, name, name === "Kept" ? 401 : 400)],
    [],
  )
  const looping = await root.spawn({ description: "Loops", background: true })
  for (let turn = 0; turn < 5; turn++) (await looping.step()).call("read", { path: "gone.md" }).end()
  await root.notice(looping)
  const asking = await root.spawn({ description: "Asks", background: true })
  void asking.call("shell", { command: "echo ran" }).catch(() => {})
  await asking.reaches("needs_input")
  await lab.poll("the root to rest", async () => (await looping.record()).unheeded && (await kept.record()).unheeded)

  const { stdout } = await subagent("list")
  expect(remedies(stdout)).toEqual([
    [asking.id, "answer"],
    ...[looping, kept, retried, forked, dismissed].map(({ id }) => [id, "retry"]),
  ])
  expect(stdout.match(/--model/g)).toHaveLength(1)
  expect(stdout.split((await looping.record()).alerts[0].detail)).toHaveLength(2)
  expect((await subagent("dismiss", looping.id)).code).toBe(1)

  await rpc("cancel", { sessionIDs: [looping.id, asking.id], by: "user" })
  await subagent("retry", retried.id)
  await retried.finish()
  const copy = lab.session((await rpc("fork", { sessionID: forked.id, prompt: "Go on." })).sessionID)
  await copy.finish()
  expect((await forked.record()).forks).toEqual([copy.id])
  expect((await subagent("dismiss", dismissed.id)).code).toBe(0)
  await root.prompt("Something else.")
  await root.rested()
  await lab.restart()
  expect(remedies((await subagent("list")).stdout)).toEqual([[kept.id, "retry"]])

  const since = lab.events.mark()
  await subagent("dismiss", root.id)
  await lab.events.until(({ type }) => type === "rpc.subagent.tree", { since })
  expect(await subagent("list", "--format", "json")).toMatchObject({ code: 0, stdout: "[]\n" })
})

test("a failure stays beside a fork that is still at work, and calls nobody once another subagent has succeeded", async () => {
  const root = await lab.root()
  const child = await hung(root)
  const files = [{ uri: `data:text/plain;base64,${btoa("The attached plan")}`, name: "plan.txt" }]
  await lab.http.post(`/session/${child.id}/prompt`, { text: "Follow this.", files })
  const copy = lab.session((await rpc("fork", { sessionID: child.id, prompt: "Go on." })).sessionID)
  const step = await copy.step()
  expect(step.request.text).toContain("The attached plan")
  await lab.http.delete(`/session/${child.id}/inbox/${(await child.inbox())[0].id}`)
  child.hanging.fail(400)
  await lab.poll("the failure to be left", async () => (await child.record()).unheeded)

  await finished(root)
  await root.idle()
  expect(await child.record()).toMatchObject({ unresolved: true })
  expect((await child.record()).unheeded).toBeUndefined()
  step.text("Done.").end()
  await root.notice(copy)
  expect((await child.record()).unresolved).toBeUndefined()
  await root.remove()
})

test("list --since gives what ended, what was checked and changed, and the cost", async () => {
  const root = await lab.root()
  const early = await finished(root)
  const since = new Date(Date.parse((await early.record()).lastActivity) + 1).toISOString()
  const checked = await root.spawn({ description: "Checked", check: "ls report.md", background: true })
  await checked.call("write", { path: "report.md", content: "One\nTwo\n" })
  ;(await checked.step()).text("Done.").end(dollars(1.25))
  await root.notice(checked)
  const broken = await failed(root, "Broken")
  await root.rested()

  const { trees } = await rpc("trees", { since })
  expect(trees.map(({ sessions }) => sessions.map(({ sessionID }) => sessionID))).toEqual([[checked.id, broken.id]])
  await expect(rpc("trees", { since: "12" })).rejects.toThrow("ISO")

  const { stdout } = await subagent("list", root.id, "--since", "2h")
  expect(stdout).toMatch(/Checked.*checked[^]*1 file \+2/)
  const total = `$${(await root.snapshot()).tree.cost.toFixed(2)}`
  for (const fact of ["1 failed", "2 done", "1 checked", "1 with changes", total])
    expect(stdout.trim().split("\n").at(-1)).toContain(fact)
  expect((await subagent("list", "--since", "1ms")).stdout).not.toContain("ses_")
  expect(await subagent("list", "--since", "12")).toMatchObject({ code: 1, stderr: expect.stringContaining("12h") })
})
