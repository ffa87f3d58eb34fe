import { Effect } from "effect"
import fc from "fast-check"
import { expect, test } from "vitest"
import { TranscriptPage } from "#core/read/transcript-page"
import { SuperviseOutput } from "#core/tool/output"
import { longText, parse, seeded } from "../texts.js"

const CURSOR_LINE = "\nnext cursor: cur_000000000000"

/** A store of messages, each a list of texts. `read` counts the messages that were loaded. */
function store(messages) {
  const counter = { read: 0 }
  const load = ({ before, inclusive, limit }) =>
    Effect.sync(() => {
      const end = before === undefined ? messages.length : Number(before) + Number(inclusive)
      const start = Math.max(0, end - Math.min(limit, 7))
      counter.read += end - start
      const found = messages.slice(start, end).map((texts, index) => {
        const id = String(start + index)
        return { id, blocks: texts.map((text, place) => ({ label: `${id}.${place}`, text, messageID: id, place })) }
      })
      return { messages: found, more: start > 0 }
    })
  const read = (options) => {
    const { blocks, next } = Effect.runSync(TranscriptPage.read(load, options))
    return { text: SuperviseOutput.transcript("Title", blocks), next }
  }
  return { counter, read }
}

const body = (page) => parse(page.text.slice(page.text.indexOf("\n") + 1))
const message = fc.array(longText, { minLength: 1, maxLength: 3 })
const limit = fc.option(fc.integer({ min: 1, max: 30 }), { nil: undefined })

test("the pages yield every byte once, for any text and limits, while the last step grows and messages are appended", () => {
  const arbitraries = [fc.array(message, { minLength: 1, maxLength: 12 }), fc.infiniteStream(limit)]
  fc.assert(
    fc.property(...arbitraries, (messages, limits) => {
      const expected = messages.flatMap((texts, index) => texts.map((text, part) => [`${index}.${part}`, text]))
      const growing = structuredClone(messages)
      const { read } = store(growing)
      const pages = [read({ limit: limits.next().value })]
      while (pages[0].next) {
        expect(JSON.stringify(pages[0].next).length).toBeLessThan(80)
        const open = growing[messages.length - 1]
        open.push(`${open.pop()} and more`, "A new part")
        growing.push(["Written later"])
        pages.unshift(read({ from: pages[0].next, limit: limits.next().value }))
      }
      const joined = new Map()
      for (const page of pages) {
        expect(Buffer.byteLength(page.text + CURSOR_LINE)).toBeLessThanOrEqual(32_000)
        expect((page.text + CURSOR_LINE).split("\n").length).toBeLessThanOrEqual(1_500)
        expect(page.text.isWellFormed()).toBe(true)
        for (const block of body(page)) {
          const [name, range] = block.label.split(" | characters ")
          const before = joined.get(name) ?? ""
          if (range) expect(range).toContain(`${before.length + 1}-${before.length + block.text.length} of `)
          joined.set(name, before + block.text)
        }
      }
      expect([...joined]).toEqual(expected)
    }),
    { ...seeded, numRuns: 60 },
  )
})

test("a text that fits on a page of its own is not split", () => {
  const { read } = store([["a".repeat(20_000)], ["b".repeat(20_000)]])
  const first = read({})
  const second = read({ from: first.next })
  expect([first, second].map((page) => body(page).map((block) => block.label))).toEqual([["1.0"], ["0.0"]])
  expect(second.next).toBeUndefined()
})

test("the newest page reads as many messages of 2,000 as of 20", () => {
  const loaded = (length) => {
    const { counter, read } = store(Array.from({ length }, () => ["Text"]))
    read({})
    return counter.read
  }
  expect([loaded(20), loaded(2_000)]).toEqual([20, 20])
})

test("a huge limit reads no further than one page can hold", () => {
  const { counter, read } = store(Array.from({ length: 2_000 }, () => ["x".repeat(3_000)]))
  read({ limit: Number.MAX_SAFE_INTEGER })
  expect(counter.read).toBeLessThan(20)
})

test("an empty transcript says so", () => {
  expect(store([]).read({})).toEqual({ text: expect.stringMatching(/\n\[no messages\]$/) })
})
