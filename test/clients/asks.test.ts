import { expect, test } from "vitest"
import { nesting, rules } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { isRunEnd } from "#lab/wire"
import { asking, colour, drained } from "../events/stream"
import { finished, hung, rootWith } from "../sessions"

const lab = await sharedLab({ config: [nesting, asking] })

const replies = (session) => session.events("permission.replied").map((event) => event.data)

async function allowed(root, tool, input) {
  const call = root.call(tool, input)
  await (await root.ask()).allow()
  await call
}

/** A grandchild in the foreground, with an open ask of this kind. */
async function askingBelow(kind) {
  const root = await lab.root()
  const middle = await root.spawn({ agent: "manager", background: true })
  const leaf = await middle.spawn({ agent: "manager" })
  if (kind === "question") leaf.call("question", colour)
  else leaf.call("write", { path: `${leaf.id}.txt`, content: "" })
  const id = kind === "question" ? (await leaf.question()).form.id : (await leaf.ask()).request.id
  return { root, middle, leaf, id }
}

const stops = Object.entries({
  "an interrupt": ({ leaf }) => leaf.interrupt(),
  "an interrupt of its parent": ({ middle }) => middle.interrupt(),
  "a deletion of its parent": ({ middle }) => middle.remove(),
  subagent_cancel: ({ root, middle }) => allowed(root, "subagent_cancel", { sessionID: middle.id }),
  subagent_remove: ({ root, leaf }) => allowed(root, "subagent_remove", { sessionID: leaf.id }),
  "a send that interrupts": ({ leaf }) =>
    lab.http.rpc("subagent", "send", { sessionID: leaf.id, prompt: "Stop.", delivery: "interrupt" }),
})

test.each(stops)("an ask that %s drops gets one reply, before its run ends", async (_, stop) => {
  const scene = await askingBelow("permission")
  const { leaf, id } = scene
  await stop(scene)
  const end = await leaf.event(isRunEnd)
  await drained(lab)
  expect(replies(leaf)).toEqual([{ sessionID: leaf.id, requestID: id, reply: "reject" }])
  const [reply] = leaf.events("permission.replied")
  expect(reply.location).toEqual(leaf.events("permission.asked")[0].location)
  expect(leaf.events().indexOf(reply)).toBeLessThan(leaf.events().indexOf(end))
})

test.each(stops)("a question that %s drops is cancelled once", async (_, stop) => {
  const scene = await askingBelow("question")
  await stop(scene)
  await scene.leaf.event(isRunEnd)
  await drained(lab)
  expect(scene.leaf.events("form.cancelled").map((event) => event.data.id)).toEqual([scene.id])
})

test("the reply to a dropped ask is not taken for the user's refusal, and a refusal gets no second reply", async () => {
  const dropped = await askingBelow("permission")
  await dropped.leaf.interrupt()
  expect((await dropped.leaf.reaches("idle")).ending).toEqual({ reason: "cancelled", by: "user" })

  const { leaf } = await askingBelow("permission")
  await (await leaf.ask()).reject()
  expect((await leaf.reaches("idle")).ending).toMatchObject({ cause: "rejected" })
  expect(replies(leaf)).toHaveLength(1)
})

test("an ask to delete says in its resources what goes and what Allow always means, listed as announced", async () => {
  const root = await lab.root()
  const child = await finished(root, "Done.")
  await child.rename("Audit\n\u202ethe handlers")
  root.call("subagent_remove", { sessionID: child.id })
  const { request } = await root.ask()
  expect(request).toMatchObject({
    save: ["general"],
    resources: [
      "general",
      expect.stringMatching(/delete.*general.*"Audit the handlers"/i),
      expect.stringContaining("transcript"),
      expect.stringMatching(/"Allow always".*general/),
    ],
  })
  expect((await root.event("permission.asked")).data).toEqual(request)
  expect((await root.snapshot()).tree.needsInput).toHaveLength(1)
})

test("rules match on the agent alone, and Allow always answers another open ask as before", async () => {
  const config = rules("deny", "subagent_cancel")
  config.permissions.push({ action: "subagent_cancel", resource: "general", effect: "ask" })
  const roots = [await rootWith(lab, "strict", config), await rootWith(lab, "strict", config)]
  const calls = []
  for (const root of roots) {
    calls.push(root.call("subagent_cancel", { sessionID: (await hung(root)).id }))
    expect((await root.ask()).request.resources[1]).toContain("Scripted task")
  }
  const { request } = await roots[0].ask()
  await lab.http.post(`/session/${roots[0].id}/permission/${request.id}/reply`, { decision: "always" })
  for (const call of calls) expect((await call).error).toBe(false)
})

test.each([
  ["a browser", "Mozilla/5.0", true],
  ["a bot", "node", false],
])("%s that connects as %s is sent a subagent's open ask again: %s", async (_, agent, again) => {
  const { id } = await askingBelow("permission")
  const response = await fetch(`${lab.server.url}/api/event`, { headers: { ...lab.http.headers, "user-agent": agent } })
  let seen = ""
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    if (seen === "") await lab.root()
    seen += chunk
    if (seen.includes("session.created")) break
  }
  expect(seen.includes(`"id":"${id}"`)).toBe(again)
})
