import { randomUUID } from "node:crypto"
import { chmodSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { merge, rescueAfter } from "#lab/config"
import { faultFiles, Faults } from "#lab/faults"
import { sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { hung, rootWith } from "../sessions"

const lab = await sharedLab({ files: faultFiles })
const faults = new Faults(lab)

const items = Array.from({ length: 40 }, (_, index) => `Finding ${index + 1}: ${"word ".repeat(95)}`)
const whole = `${items.join("\n")}\n`
const rescuing = { experimental: { subagent_supervision: { rescue: { attempts: 2 } } } }
const BROKEN = /[\ufffd\p{Surrogate}]/u

const parts = async (child, server = lab.server) =>
  (await server.http.rpc("subagent", "recover", { sessionID: child.id })).parts
const drafted = (child, text, server?) =>
  lab.poll(`the draft to have ${text}`, async () => JSON.stringify(await parts(child, server)).includes(text))

async function recover(child, args = [], overrides = {}) {
  const out = `${randomUUID()}.md`
  const result = await lab.run(
    ["subagent", "recover", child.id, "--out", out, ...args, "--server", lab.server.url],
    overrides,
  )
  return { ...result, saved: lab.sandbox.read(out) }
}

/** A child whose stream was cut after 40 items of a file. */
async function cut(path, protocol = "chat") {
  const child = await hung(await lab.root({ protocol }))
  startFile(child.hanging, path).lines(items)
  await drafted(child, "Finding 40")
  await child.hanging.cut()
  return child
}

/** Kills the server once another process can read the text, and starts it again. */
async function crashWith(child, text) {
  const reader = await lab.serve()
  await drafted(child, text, reader).finally(() => reader.kill())
  await lab.restart()
}

describe("when a second try is cut sooner than the first", () => {
  test("after a rescue, the first is all that there is to recover", async () => {
    const child = await hung(await rootWith(lab, "rescued", merge(rescueAfter("1 second"), rescuing)))
    startFile(child.hanging, "a.md").lines(items)
    await (await child.step()).toolInput("write", '{"path":"a.md","content":"Finding 1').cut()
    await child.step()
    await child.interrupt()
    expect(await parts(child)).toEqual([{ kind: "file", tool: "write", path: "a.md", content: whole }])
    expect(await recover(child)).toMatchObject({ code: 0, saved: whole })
  })

  test.each(["chat", "responses"])(
    "on %s the first is saved, also if the second differs and follows a finished step",
    async (protocol) => {
      const child = await cut("b.md", protocol)
      await child.call("read", { path: "b.md" })
      startFile(await child.step(), "b.md").lines(["# Anew"])
      await drafted(child, "# Anew")
      expect(await recover(child)).toMatchObject({ code: 0, saved: whole })
    },
  )
})

describe("when a cut file was later written whole", () => {
  test.each(["chat", "responses"])("on %s its draft is stale, and is saved only on request", async (protocol) => {
    const path = `${protocol}.md`
    const child = await cut(path, protocol)
    const again = await child.step()
    startFile(again, lab.sandbox.path(path)).lines(["Short and final."]).finish().end()
    await child.finish()

    const found = await parts(child)
    expect(found.at(-1)).toMatchObject({ kind: "file", content: whole, stale: true })
    expect(await recover(child)).toMatchObject({ code: 1, stderr: expect.stringContaining("--part"), saved: undefined })
    expect(await recover(child, ["--part", String(found.length)])).toMatchObject({
      stdout: expect.stringContaining("stale"),
      saved: whole,
    })
  })

  test("a still later try is the draft, however short", async () => {
    const child = await cut("c.md")
    await child.call("write", { path: "c.md", content: whole })
    startFile(await child.step(), "c.md").lines(items.slice(0, 1))
    await lab.poll("the new draft", async () => (await parts(child)).some((part) => !part.stale))
    expect(await recover(child)).toMatchObject({ code: 0, saved: `${items[0]}\n` })
  })

  test("a write that failed, or one of another file, leaves the draft as it is", async () => {
    lab.sandbox.write("folder/file", "")
    const child = await cut("folder")
    expect(await child.call("write", { path: "folder", content: "x" })).toMatchObject({ error: true })
    await child.call("write", { path: "other.md", content: "x" })
    expect(await parts(child)).toEqual([{ kind: "file", tool: "write", path: "folder", content: whole }])
  })
})

test("a save that fails half-way leaves no file", async () => {
  const child = await cut("d.md")
  const { binary } = lab.launch()
  lab.sandbox.write("limited", `#!/bin/sh\ntrap '' XFSZ\nulimit -f 16\nexec '${binary}' "$@"\n`)
  chmodSync(lab.sandbox.path("limited"), 0o755)
  // The limit holds for the log too, so the command gets a new one.
  const env = { XDG_DATA_HOME: lab.sandbox.path("~/limited") }
  expect(await recover(child, [], { binary: lab.sandbox.path("limited"), env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("EFBIG"),
    saved: undefined,
  })
})

describe("when the store fails and comes back, and the server is killed later", () => {
  test("what streamed during a lock survives, though nothing streamed after it", async () => {
    const child = await hung(await lab.root())
    const file = startFile(child.hanging, "e.md")
    await child.hanging.received()
    const fault = await faults.lock(300)
    file.lines(items)
    await drafted(child, "Finding 40")
      .then(() => fault.bitten())
      .finally(() => fault.mend())

    await crashWith(child, "Finding 40")
    expect(await parts(child)).toMatchObject([{ content: whole }])
  })

  test("a step that was cut meanwhile keeps its draft, and its retry is shown it", async () => {
    const child = await hung(await lab.root())
    const fault = await faults.refuseWrites("kv")
    startFile(child.hanging, "f.md").lines(items)
    const retry = await drafted(child, "Finding 40")
      .then(() => child.hanging.cut())
      .then(() => child.step())
      .finally(() => fault.mend())
    expect(retry.request.text).toContain("Finding 40")

    await crashWith(child, "Finding 40")
    expect(await parts(child)).toMatchObject([{ content: whole }])
  })
})

describe("a cut inside an emoji", () => {
  const write = (end) => (step) => step.toolInput("write", `{"path":"g.md","content":"Done 😀 ${end}`)
  const cuts = {
    "in a text": (step) => step.text("Done 😀 \ud83d"),
    "in a call": write("\ud83d"),
    "between its two escapes": write("\\ud83d"),
    "in its second escape": write("\\uD83D\\uDE"),
  }

  const quote = ({ request }) => request.messages.findLast(({ role }) => role === "user").content

  test.each(Object.keys(cuts))("%s leaves no half in a draft, or in a quote", async (name) => {
    const root = await lab.root()
    const child = await hung(root)
    cuts[name](child.hanging)
    await drafted(child, "Done")
    expect(await parts(child)).toMatchObject([{ content: "Done 😀 " }])

    await child.interrupt()
    await child.idle()
    expect(await recover(child)).toMatchObject({ saved: "Done 😀 " })
    const copy = await root.launch("subagent_fork", { sessionID: child.id, prompt: "Go on.", background: true })
    const quoted = quote(await copy.step())
    expect(quoted).toContain("Done 😀 \n")
    expect(quoted).not.toMatch(BROKEN)
  })

  test("a checkpoint has whole characters only, and loses none that a later one completes", async () => {
    const child = await hung(await lab.root())
    const reader = await lab.serve()
    child.hanging.text("One \ud83d")
    await drafted(child, "One", reader)
    child.hanging.text("\ude00 two \ud83d")
    await drafted(child, "two", reader).finally(() => reader.kill())
    await lab.restart()
    expect(await parts(child)).toEqual([{ kind: "text", content: "One 😀 two " }])
    await child.prompt("Go on.")
    const { request } = await child.step()
    expect(request.text).toContain("One 😀 two \n")
    expect(request.text).not.toMatch(BROKEN)
  })

  test("a backslash that the file itself has before ud83d is kept", async () => {
    const child = await hung(await lab.root())
    write("\\\\ud83d")(child.hanging)
    await drafted(child, "Done")
    expect(await parts(child)).toMatchObject([{ content: "Done 😀 \\ud83d" }])
  })

  test("the output of a command ends before it", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    void child.call("shell", { command: "printf 'Out''put \\360\\237'; sleep 600" })
    const read = async () => JSON.stringify(await lab.http.rpc("subagent", "messages", { sessionID: child.id }))
    await lab.poll("the output", async () => (await read()).includes("Output "))
    expect(await read()).not.toMatch(BROKEN)
  })
})
