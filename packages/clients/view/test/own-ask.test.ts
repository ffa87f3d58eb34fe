import { expect, test } from "vitest"
import { presentAsk } from "#view/own-ask"

const interrupt = (descendants) =>
  presentAsk({
    action: "subagent_cancel",
    resources: ["manager"],
    metadata: { sessionID: "ses_child", descendants, queued: 0, interrupt: true },
  }).lines.join("\n")

test("the ask for an interrupt counts the subagents that end with the step", () => {
  expect(interrupt(2)).toContain("This also stops 2 subagents below it.")
  expect(interrupt(0)).not.toContain("also")
})
