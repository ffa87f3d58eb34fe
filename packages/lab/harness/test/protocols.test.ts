import { describe, expect, test } from "vitest"
import { endpoints, modelOn, PROTOCOLS } from "#lab/protocols"
import { sharedLab } from "#lab/vitest"

const lab = await sharedLab({ protocol: "gemini", files: { "a.txt": "first file", "b.txt": "second file" } })

test("the lab's option chooses the model of a root that names none", async () => {
  const read = await (await lab.root()).call("read", { path: "a.txt" })
  expect(read.request.protocol).toBe("gemini")
})

describe.each(Object.keys(endpoints))("on %s", (protocol) => {
  test("a child reasons, makes parallel calls and answers, and its history is accepted", async () => {
    const root = await lab.root({ protocol })
    const child = await root.spawn({ prompt: "Read both files." })
    // This one refuses to stream tool input, and is asked for that once.
    if (protocol === "gateway") expect((await lab.model.rejected()).message).toContain("eager_input_streaming")
    const first = await child.step()
    expect(first.request).toMatchObject({ protocol, parentID: root.id, tools: expect.arrayContaining(["read"]) })
    expect(first.request.news).toContain("Read both files.")
    await first.reasoning("Two ").reasoning("files.").text("Reading.").toolInput("read", '{"path":"a.').received()
    first
      .moreInput('txt"}')
      .call("read", { path: "b.txt" })
      .end({ tokens: { input: 700, output: 30 } })

    const { request } = await child.finish("Both read.")
    expect(first.sent.callIDs.map((id) => request.result(id))).toEqual([
      expect.stringContaining("first file"),
      expect.stringContaining("second file"),
    ])
    expect(request.text).toMatch(/Reading\.[^]*a\.txt/)
    expect(request.news).not.toContain("Reading.")
    expect((await child.result).text).toContain("Both read.")
    expect((await child.info()).tokens).toMatchObject({ input: 800, output: 40 })
  })

  test("an HTTP error, an error event and a cut stream are retried", async () => {
    const child = await (await lab.root({ protocol })).spawn()
    ;(await child.step()).fail(429)
    ;(await child.step()).ping().endWithError(500)
    await (await child.step()).text("First half").cut()
    expect((await child.finish()).request.text).toContain("First half")
    expect(child.events("session.retry.scheduled")).toHaveLength(3)
  })

  test("title and compaction requests are answered without a script", async () => {
    const root = await lab.root({ protocol, title: undefined })
    await root.call("read", { path: "a.txt" })
    expect((await root.event("session.renamed")).data.title).toBe("Scripted session")
    await root.compact()
    expect((await root.call("read", { path: "a.txt" })).request.text).toContain("Carry on with the scripted task.")
  })
})

test.each(PROTOCOLS)("a child can be put on %s, whatever its parent speaks", async (protocol) => {
  const root = await lab.root({ protocol: "chat" })
  const input = { agent: "general", description: "Task", prompt: "Do it.", model: modelOn(protocol) }
  const child = await root.launch("subagent", input)
  expect((await child.finish()).request.protocol).toBe(protocol)
})

test("a Gemini step can end with a malformed call", async () => {
  const child = await (await lab.root()).spawn()
  ;(await child.step()).toolInput("write", '{"path":"a').end({ finish: "malformed_call" })
  expect((await child.event("session.step.failed")).data.error.message).toContain("MALFORMED_FUNCTION_CALL")
})
