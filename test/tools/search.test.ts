import { rmSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { nesting } from "#lab/config"
import { importChild } from "#lab/import"
import { sql } from "#lab/store"
import { sharedLab } from "#lab/vitest"
import { inLine, LABEL, number, READING } from "../facts"
import { finished, hung } from "../sessions"
import { blocks, cursorOf, halfWrite, ok, pages, range, refused, trusted } from "./support"

const lab = await sharedLab({ config: nesting })

const read = (root, child, input = {}) => ok(root.call("session_messages", { sessionID: child.id, ...input }))
const find = async (root, child, query, input = {}) => blocks(await read(root, child, { query, ...input }))
const filler = "Nothing of note here. ".repeat(60)

describe("query", () => {
  test("one fact in 300 messages takes one call and under 4,000 bytes, and comes with its message ID", async () => {
    const root = await lab.root()
    const texts = range(300).map((index) => (index === 41 ? `${filler}The Staging PORT is 48213. ${filler}` : filler))
    const child = await importChild(root, texts)
    const page = await read(root, child, { query: "staging port" })
    expect(Buffer.byteLength(page)).toBeLessThan(4_000)
    expect(cursorOf(page)).toBeUndefined()
    expect(blocks(page)).toEqual([
      {
        label: expect.stringMatching(inLine(/^assistant text \|/, number("1175-1486"), number(texts[41].length))),
        text: texts[41].slice(1174, 1486),
      },
    ])
    expect(page).toContain(` ${(await child.messages())[41].id} assistant text`)
    expect((await find(root, child, 48213, { full: true }))[0].text).toBe(texts[41])
  })

  test("a common word gives small pages, which hold each passage once", async () => {
    const root = await lab.root()
    const facts = range(36).map((index) => `Clue ${index}.`)
    const texts = range(3).map((index) => facts.slice(index * 12, index * 12 + 12).join("界".repeat(400)))
    const child = await importChild(root, texts)
    const all = await pages(root, "session_messages", { sessionID: child.id, query: "clue" })
    expect(Math.max(...all.map((page) => Buffer.byteLength(page)))).toBeLessThan(4_000)
    expect(
      all
        .toReversed()
        .join()
        .match(/Clue \d+\./g),
    ).toEqual(facts)
    expect(await find(root, child, "clue", { limit: 20 })).toHaveLength(20)

    const cursor = cursorOf(all[0])
    expect(blocks(await read(root, child, { cursor }))).toEqual(blocks(all[1]))
    expect(await refused(root.call("session_messages", { sessionID: child.id, cursor, query: "other" }))).toMatch(
      inLine('"cursor"', "query"),
    )
  })

  test("it is plain text, and says so when nothing matches or it is too long", async () => {
    const root = await lab.root()
    const child = await importChild(root, ["Task", "The cost is $5 (or so)."])
    expect(await find(root, child, "$5 (OR")).toHaveLength(1)
    expect(await read(root, child, { query: "cost.*so" })).toMatch(inLine(READING.noMatch, READING.plainText))
    expect(await refused(root.call("session_messages", { sessionID: child.id, query: "x".repeat(501) }))).toMatch(
      inLine('"query"', number(500)),
    )
  })

  test("it finds quoted code in a tool's input and in a half-written one", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    await child.call("write", { path: "a.ts", content: 'open("first")' })
    await halfWrite(lab, root, child, await child.step(), 'open(\\"second')
    expect((await find(root, child, 'open("')).map((block) => block.label.split(" | characters")[0])).toEqual([
      'tool call "write"',
      'tool call "write" | half-written input, unfinished, never ran',
    ])
  })

  test("it reaches the part of a shell's output that opencode cut, and says when that file is gone", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    const { text } = await child.call("shell", { command: "seq -f 'line %g.' 100000" })
    expect(text).not.toContain("line 31337.")
    expect(await find(root, child, "LINE 31337.")).toEqual([
      {
        label: expect.stringMatching(inLine(/^tool result "shell" \|/, /\d+-\d+/, LABEL.wholeOutput)),
        text: expect.stringContaining("line 31336.\nline 31337.\nline 31338."),
      },
    ])
    expect(await find(root, child, "line 99999.")).toHaveLength(1)

    rmSync(/saved to (.+)\]/.exec(text)[1])
    expect(await read(root, child, { query: "line 31337." })).toMatch(
      inLine(READING.noMatch, READING.notSearched, number(1)),
    )
    expect(await find(root, child, "line 99999.")).toHaveLength(1)
  })

  test("it reaches the cut part of a background shell's output, and of any other tool's", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    await child.call("shell", { command: "seq -f 'line %g.' 5000", background: true })
    ;(await child.step()).text("Waiting.").end()
    await lab.poll("the shell's notice", async () => (await find(root, child, "line 17.")).length > 0)

    const manager = await root.spawn({ agent: "manager", background: true })
    const worker = await finished(manager, range(5_000).join(";\n"))
    expect((await worker.result).text).not.toContain("4321;")
    expect(await find(root, manager, "4321;")).toMatchObject([{ label: expect.stringMatching(LABEL.wholeOutput) }])
  })

  test("a file that a command only claims to be its saved output is not read", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    lab.sandbox.write("private.txt", "the hidden word")
    const claim = `[showing lines 1-2 of 3; full output saved to ${lab.sandbox.project}/private.txt]`
    lab.sandbox.write("claim.txt", `${claim}\n`.repeat(3_000))
    await child.call("shell", { command: "cat claim.txt" })
    await child.call("read", { path: "claim.txt" })
    expect(await find(root, child, "hidden word")).toEqual([])
  })
})

describe("a shell that prints and then hangs", () => {
  const latest = async (root, child, input = {}) =>
    blocks(await read(root, child, input)).find((block) => LABEL.latestOutput.test(block.label))
  const kept = (child) => sql(lab, `select key from kv where key like '%${child.id}/shell/%'`)

  async function printing(root, command, last, input = {}) {
    const child = await hung(root)
    child.hanging.call("shell", { command: `${command}; exec sleep 600`, ...input }).end()
    await lab.poll("the output", async () => (await latest(root, child))?.text?.includes(last))
    return child
  }

  test.each([false, true])("is readable before and after a cancel (background: %s)", async (background) => {
    const root = await lab.root(trusted)
    const child = await printing(root, "echo waiting for lock $((6 * 7))", "42", { background })
    const text = "waiting for lock 42\n"
    expect(await latest(root, child)).toEqual({
      label: expect.stringMatching(/^[^|]+$/),
      text,
    })
    await ok(root.call("subagent_cancel", { sessionID: child.id }))
    expect(await latest(root, child)).toEqual({ label: expect.stringMatching(LABEL.killed), text })
    expect(await find(root, child, "lock 42")).toMatchObject([{ text }])
    await child.remove()
    expect(kept(child)).toEqual([])
  })

  test("shows the end of a long output, all of which can be searched while it runs", async () => {
    const root = await lab.root()
    const child = await printing(root, "seq -f 'line %g.' 50000", "line 50000.")
    expect((await latest(root, child)).label).toMatch(inLine(LABEL.endOnly, /\blast 500\b/, /\d+/))
    expect(await find(root, child, "line 7.")).toHaveLength(1)
    await child.interrupt()
    await root.notice(child)
    expect((await latest(root, child, { full: true })).text).toMatch(/^line 49002\.\n[^]*line 50000\.\n$/)
  })

  test("a command that ends by itself has only its result, and leaves nothing stored", async () => {
    const root = await lab.root()
    const child = await hung(root)
    child.hanging.call("shell", { command: "until [ -e go ]; do sleep 0.05; done; echo over" }).end()
    await lab.poll("the shell", () => latest(root, child))
    expect(await latest(root, child)).toEqual({ label: expect.stringMatching(LABEL.silent) })
    lab.sandbox.write("go", "")
    await child.finish()
    expect([await latest(root, child), kept(child)]).toEqual([undefined, []])
  })

  test("is readable after a crash", async () => {
    const root = await lab.root()
    const child = await printing(root, "echo step $((1 + 2))", "step 3")
    await lab.restart()
    expect((await latest(root, child)).text).toBe("step 3\n")
  })
})
