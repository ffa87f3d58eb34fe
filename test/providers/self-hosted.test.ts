import { describe, expect, test } from "vitest"
import { rescueAfter } from "#lab/config"
import { ENGINE_LOST } from "#lab/protocols/litellm"
import { CONTEXT_TOKENS } from "#lab/protocols/llama"
import { sharedLab } from "#lab/vitest"
import { rootWith } from "../sessions"
import { hungOn, readable, transcript } from "./cuts"

// These are the trials of `npm run live`, on the mocks of its engine and its gateway.
const lab = await sharedLab()

const GATEWAYS = ["litellmMessages", "litellmResponses"]
const half = (path) => `{"path": "${path}", "content": "The sea is a vast and mysterious place. It is`

async function writing(root, endpoint, path = "sea.txt") {
  const child = await hungOn(root, endpoint)
  child.hanging.toolInput("write", half(path))
  await readable(lab, root, child, "place. It is")
  return child
}

describe.each(["llama", ...GATEWAYS])("on %s", (endpoint) => {
  test("the request after a freeze carries the half-written call", async () => {
    const root = await rootWith(lab, "impatient", rescueAfter("2 seconds"))
    const child = await writing(root, endpoint)
    expect((await child.step()).request.text).toContain(half("sea.txt"))
    await child.interrupt()
  })

  test("the request after a reset carries the half-written call", async () => {
    const child = await writing(await lab.root(), endpoint)
    await child.hanging.cut()
    expect((await child.finish()).request.text).toContain(half("sea.txt"))
  })

  test("a call that the token limit cuts does not run, and is kept", async () => {
    const root = await lab.root()
    const child = await writing(root, endpoint, `${endpoint}.txt`)
    child.hanging.end({ finish: "length" })
    child.respond((step) => step.text("I gave up.").end())
    await root.notice(child)
    expect(lab.sandbox.read(`${endpoint}.txt`)).toBeUndefined()
    expect(await transcript(root, child)).toContain(half(`${endpoint}.txt`))
  })

  test("the wording of a full context starts a compaction", async () => {
    const root = await lab.root()
    const child = await hungOn(root, endpoint)
    child.hanging.text("word ".repeat(CONTEXT_TOKENS)).call("read", { path: "missing.md" }).end()
    child.respond((step) => step.text("Done.").end())
    expect((await lab.model.rejected()).message).toContain("context size")
    await root.notice(child)
    expect(child.events("session.compaction.started")).not.toEqual([])
    // The first request for a summary is too long as well.
    while (lab.model.refused.length > 0) expect((await lab.model.rejected()).message).toContain("context size")
  })
})

test.each(GATEWAYS)("on %s, the request after the gateway lost its engine carries the call", async (endpoint) => {
  const child = await writing(await lab.root(), endpoint)
  child.hanging.endWithError(500, ENGINE_LOST)
  expect((await child.finish()).request.text).toContain(half("sea.txt"))
})

test("llama.cpp takes the tools of a parent, whose `sessionID` keeps its description", async () => {
  const root = await lab.root({ protocol: "llama" })
  const child = await root.spawn()
  await child.finish("Done.")
  expect((await child.result).error).toBe(false)
  const { parameters } = root.requests()[0].body.tools.find((tool) => tool.function.name === "subagent").function
  expect(parameters.properties.sessionID).toEqual({ type: "string", description: expect.stringContaining("follow-up") })
})
