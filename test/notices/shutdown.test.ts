import { expect, test } from "vitest"
import { ownLab } from "#lab/vitest"
import { launchAll, turn } from "../limits/support"
import { hung } from "../sessions"

test("a foreground child that a kill cut off is still listed once the service has started again", async () => {
  const lab = await ownLab({ service: true })
  const root = await lab.root()
  const child = await hung(root, { background: false })
  await child.hanging.text("Half an answer").received()
  const since = root.requests().length
  await lab.restart()
  await lab.model.requests.until(() => root.requests().length > since)
  await root.idle()

  expect((await child.record()).state).toBe("claimed")
  const { stdout } = await lab.run(["subagent", "list"])
  expect(stdout).toContain(child.id)
})

test.each([
  ["a service", true],
  ["a plain server", false],
])("when %s is asked to stop, the parent gets one result for each foreground child", async (_, service) => {
  const lab = await ownLab({ service })
  const root = await lab.root()
  const children = await launchAll(lab, root, await turn(root), ["One", "Two", "Three"], {})
  for (const child of children) await (await child.step()).text(`Text of ${child.id}`).received()
  await lab.server.stop()

  for (const start of [1, 2]) {
    await lab.restart()
    for (const child of children) {
      await root.notice(child)
      expect(await root.notices(child), `after start ${start}`).toMatchObject([{ state: "cancelled" }])
      expect((await child.record()).ending).toEqual({ reason: "cancelled", cause: "shutdown" })
    }
  }
})
