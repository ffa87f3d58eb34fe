import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"

const lab = await sharedLab()

test("a goal is reviewed only when the result of its background subagent has come", async () => {
  const root = (await lab.root()).hold()
  await lab.http.post(`/session/${root.id}/command`, { name: "goal", text: "Audit the handlers" })
  const task = { agent: "general", description: "Audit", prompt: "Audit them.", background: true }
  ;(await root.step()).call("subagent", task).end()
  const working = await lab.model.take((request) => request.parentID === root.id)
  ;(await root.step()).text("Launched.").end()

  // A review that came too soon would be the root's next request.
  const next = root.step()
  await Promise.race([root.idle(), next])
  working.text("Three findings.").end()
  expect((await next).request.news).toContain("Three findings.")
  ;(await next).text("Audited.").end()
  ;(await root.step()).text(JSON.stringify({ verdict: "done", reason: "It is audited." })).end()
  await root.event((event) => event.data.goal?.status === "complete")
  expect(await root.notices()).toMatchObject([{ state: "completed" }])
})
