import { expect, onTestFinished, test } from "vitest"
import { endpoints } from "#lab/protocols"
import { sharedLab } from "#lab/vitest"
import { BREAK_AT, Breaker } from "#live/breaker"
import { fellShort } from "#live/report"
import { found } from "#live/trial"

const lab = await sharedLab({ serve: false })
lab.model.respond("hold")

const PATHS = { llama: "/chat/completions", litellmMessages: "/messages", litellmResponses: "/responses" }
const START = '{"content":"'.padEnd(BREAK_AT, "a")

/** Sends a request through a breaker, and has the model answer with a whole call in two pieces. */
async function through(endpoint, fault) {
  const breaker = new Breaker(lab.modelURL)
  onTestFinished(() => breaker.close())
  const url = (await breaker.listen()) + endpoints[endpoint].provider.base + PATHS[endpoint]
  breaker.begin({ fault })
  async function send() {
    const body = JSON.stringify({ messages: [], input: [], tools: [{ name: "write" }] })
    const response = fetch(url, { method: "POST", body })
    ;(await lab.model.take()).toolInput("write", START).moreInput('END"}').end()
    return response
  }
  return { breaker, send }
}

test.each(Object.keys(PATHS))("on %s, one call is reset in its middle, and the next passes whole", async (endpoint) => {
  const { breaker, send } = await through(endpoint, "reset")
  await expect((await send()).text()).rejects.toMatchObject({ cause: { code: "ECONNRESET" } })
  expect(await (await send()).text()).toBe(breaker.exchanges[1].answer)
  expect(breaker.exchanges).toMatchObject([
    { input: START, fault: "reset" },
    { input: `${START}END"}`, status: 200 },
  ])
})

test("a frozen connection stays open, and passes nothing more", async () => {
  const { breaker, send } = await through("llama", "freeze")
  await send()
  await (await send()).text()
  expect(breaker.broken).toMatchObject({ input: START, over: false, answer: expect.not.stringContaining("END") })
})

test.each([
  [{ parts: [null, { text: `Quoted: ${START}` }] }, BREAK_AT],
  [[START.slice(0, 20), START.slice(20)], 20],
  [{ text: '{"' }, 0],
])("the bytes that count as kept stand together in one text (%#)", (value, bytes) => {
  expect(found(START, value)).toBe(bytes)
})

test("our build must keep every byte and have them accepted, and need not get the file written", () => {
  const whole = { build: "ours", streamed: 70, kept: 70, next: { carried: 70, accepted: true } }
  const losses = [
    { kept: 69 },
    { next: undefined },
    { next: { carried: 69, accepted: true } },
    { next: { carried: 70, accepted: false } },
  ]
  expect(fellShort(whole)).toBe(false)
  expect(losses.filter((loss) => !fellShort({ ...whole, ...loss }))).toEqual([])
  expect(losses.filter((loss) => fellShort({ ...whole, ...loss, build: "stock" }))).toEqual([])
})
