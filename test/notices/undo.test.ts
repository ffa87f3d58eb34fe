import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { finished, rootWith } from "../sessions"

const lab = await sharedLab()

const stage = (root, { id }) => lab.http.post(`/session/${root.id}/revert/stage`, { messageID: id })

async function says(root, text) {
  const answered = lab.model.take((request) => request.sessionID === root.id && request.news.includes(text))
  const prompt = await root.prompt(text)
  const { request } = (await answered).text("Noted.").end()
  await root.idle()
  return { ...prompt, request }
}

const moments = {
  async "was unread"(root, child) {
    const later = await says(root, "A later turn.")
    await stage(root, later)
    await child.finish("The <subagent> answer,\nin two lines.")
    await root.notice(child)
  },
  async "had been read after that turn"(root, child) {
    const later = await says(root, "A later turn.")
    await child.finish("The <subagent> answer,\nin two lines.")
    await root.notice(child)
    await root.rested()
    await stage(root, later)
  },
}

test.each(Object.keys(moments))("an earlier child's result that %s outlives the undo of a later turn", async (when) => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  await moments[when](root, child)
  const [before] = await root.notices()
  await says(root, "Something else.")
  await root.notice(child)
  const { request } = await says(root, "And then?")

  expect(request.text).not.toContain("A later turn.")
  expect(request.text.split(before.text)).toHaveLength(2)
  expect(await root.notices()).toEqual([{ ...before, delivered: true }])
})

test("the result of a child that the undone turn launched goes with that turn", async () => {
  const root = await lab.root()
  await finished(root, "The first answer.")
  await root.idle()
  await finished(root, "The second answer.", { background: true })
  await root.notice()
  await root.rested()
  const prompts = (await root.messages()).filter(({ type }) => type === "user")
  await stage(root, prompts.at(-1))
  const { request } = await says(root, "Something else.")

  expect(request.text).toContain("The first answer.")
  expect(request.text).not.toContain("The second answer.")
})

test("so does the answer to a follow-up that the undone turn gave to an earlier child", async () => {
  const root = await lab.root()
  const child = await finished(root, "The first answer.", { background: true })
  await root.notice(child)
  await root.rested()
  await root.call("subagent_send", { sessionID: child.id, prompt: "Once more." })
  await child.finish("The second answer.")
  await root.notice(child, { nth: 2 })
  await root.rested()
  await stage(
    root,
    (await root.messages()).findLast(({ type }) => type === "user"),
  )
  await says(root, "Something else.")
  const { request } = await says(root, "And then?")

  expect(request.text).toContain("The first answer.")
  expect(request.text).not.toContain("The second answer.")
})

test("a result that one undo would have kept goes when a second takes the turn that launched its child", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  const launch = (await root.messages()).findLast(({ type }) => type === "user")
  await moments["had been read after that turn"](root, child)
  await stage(root, launch)
  await says(root, "Something else.")
  expect((await says(root, "And then?")).request.text).not.toContain("in two lines")
})

test("an earlier child's result outlives an undo that a restart comes in the middle of", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  await moments["had been read after that turn"](root, child)
  await lab.restart()
  await lab.poll("the project to be open", () => root.snapshot().catch(() => false))
  await says(root, "Something else.")
  expect((await says(root, "And then?")).request.text).toContain("in two lines")
})

test("the result of a slash command that is run after an undo is kept", async () => {
  const root = await rootWith(lab, "commands", {
    commands: { fix: { template: "Fix it.", agent: "general", subagent: true } },
  })
  await stage(root, await says(root, "A mistake."))
  await lab.http.post(`/session/${root.id}/command`, { name: "fix", text: "" })
  const [child] = await lab.until("the child", () => root.children().then((all) => all.length && all))
  await child.finish("It is fixed.")
  await root.notice(child)
  await says(root, "Something else.")
  await root.notice(child)
  expect((await says(root, "And then?")).request.text).toContain("It is fixed.")
})
