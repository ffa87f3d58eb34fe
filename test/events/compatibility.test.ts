import { OpenCode } from "@opencode/client"
import { OpenCode as EffectOpenCode } from "@opencode/client/effect"
import { Effect, Fiber, Layer, Stream } from "effect"
import { FetchHttpClient } from "effect/http"
import { isSubagentEvent, lineageOf, Subagent } from "opencode-supervise"
import { expect, onTestFinished, test } from "vitest"
import { stock } from "#lab/binary"
import { nesting } from "#lab/config"
import { slimFiles } from "#lab/slim"
import { ownLab, sharedLab } from "#lab/vitest"
import { asking, drained, eventfulRun } from "./stream"

const config = [nesting, asking]
const lab = await sharedLab({ config })
const baseUrl = lab.server.url

// The published client needs this, and Node 20 lacks it.
Promise.withResolvers ??= () => {
  const settle = {}
  const promise = new Promise((resolve, reject) => Object.assign(settle, { resolve, reject }))
  return { promise, ...settle }
}

const clients = {
  async promise(received) {
    const client = OpenCode.make({ baseUrl, headers: lab.http.headers })
    const stop = new AbortController()
    onTestFinished(() => stop.abort())
    const read = async () => {
      for await (const event of client.event.subscribe({ signal: stop.signal })) received.push(event)
    }
    return { ended: read(), snapshot: client.rpc(Subagent.Rpc).snapshot }
  },
  async effect(received) {
    const signed = (url, init) => fetch(url, { ...init, headers: { ...init.headers, ...lab.http.headers } })
    const http = Layer.provide(FetchHttpClient.layer, Layer.succeed(FetchHttpClient.Fetch, signed))
    const client = await Effect.runPromise(Effect.provide(EffectOpenCode.make({ baseUrl }), http))
    const reader = Effect.runFork(
      Stream.runForEach(client.event.subscribe(), (event) => Effect.sync(() => received.push(event))),
    )
    onTestFinished(() => Effect.runPromise(Fiber.interrupt(reader)))
    return {
      ended: Effect.runPromise(Fiber.await(reader)),
      snapshot: (input) => Effect.runPromise(client.rpc(Subagent.Rpc).snapshot(input)),
    }
  },
}

test.each(Object.keys(clients))("the published %s client reads a nested run with retries and asks", async (flavour) => {
  const received = []
  const client = await clients[flavour](received)
  await lab.poll("the client to connect", () => received.length > 0)
  const since = lab.events.mark()
  const { root, grandchild } = await eventfulRun(lab)
  const taken = await client.snapshot({ sessionID: grandchild.id })
  expect(taken).toEqual(await root.snapshot())
  await root.remove()
  const last = await root.event("session.deleted")

  const caughtUp = lab.poll("the client to catch up", () => received.some((event) => event.id === last.id))
  expect(await Promise.race([caughtUp, client.ended])).toBe(true)
  const brief = (event) => [
    event.id,
    event.type,
    lineageOf(event),
    event.data.status,
    isSubagentEvent(event, "tree") && event.data,
  ]
  const sent = lab.events.all.slice(lab.events.all.indexOf(root.events()[0], since), lab.events.all.indexOf(last) + 1)
  const ids = new Set(sent.map((event) => event.id))
  expect(received.filter((event) => ids.has(event.id)).map(brief)).toEqual(sent.map(brief))
  await expect(client.snapshot({ sessionID: root.id })).rejects.toMatchObject({ type: "not_found" })
})

const fields = (value, path = "") =>
  typeof value === "object" && value !== null
    ? Object.entries(value).flatMap(([key, part]) => fields(part, `${path}.${key}`))
    : [path]

/** The type and the field names of each of a session's events, less what we add. */
function shapes(session) {
  const all = session.events().filter((event) => event.type !== "session.status" && !event.type.startsWith("rpc."))
  const shape = (event) =>
    [
      event.type,
      ...fields(event)
        .filter((field) => !field.startsWith(".metadata.lineage."))
        .toSorted(),
    ].join(" ")
  // A subscriber publishes the usage, so its place varies on stock too.
  const usage = all.filter((event) => event.type === "session.usage.updated")
  return [...all.filter((event) => !usage.includes(event)), ...usage].map(shape)
}

async function foregroundRun(lab) {
  const root = await lab.root()
  const child = await root.spawn({ agent: "manager" })
  const grandchild = await child.spawn()
  const written = grandchild.call("write", { path: `${grandchild.id}.txt`, content: "text" })
  await (await grandchild.ask()).allow()
  await written
  ;(await grandchild.step()).reasoning("Hm.").text("From below.").end()
  await grandchild.result
  await child.finish("From the middle.")
  await child.result
  await drained(lab)
  return [root, child, grandchild].map(shapes)
}

test("less our additions, a foreground run has stock's events and fields, in stock's order for each session", async () => {
  const [ours, theirs] = await Promise.all([lab, await ownLab({ binary: stock(), config })].map(foregroundRun))
  expect(theirs.flat().length).toBeGreaterThan(60)
  expect(ours).toEqual(theirs)
})

// The one line that we add to the result of a background launch.
const HINT = /\n.*session_status.*/

async function delegate(binary) {
  const own = await ownLab({ binary, files: await slimFiles() })
  const root = await own.root({ agent: "orchestrator" })
  const foreground = await root.spawn({ agent: "explorer", description: "Look around" })
  const asked = await foreground.finish("Found it.")
  const answer = await foreground.result
  const background = await root.spawn({ agent: "fixer", description: "Fix it", background: true })
  const step = await background.step()
  const status = await root.call("task_status", { task_id: background.id })
  step.text("Fixed it.").end()
  const notice = await root.notice(background)
  await root.idle()
  const result = await root.call("task_result", { task_id: background.id })
  const texts = [asked.request.news, answer.text, (await background.result).text, status.text, notice.text, result.text]
  return {
    texts: texts.map((text) =>
      text
        .replace(HINT, "")
        .replaceAll(/ses_\w+/g, "ID")
        .replaceAll(/\d+/g, "N"),
    ),
    // The root has fewer runs here, since it is held. Its model is asked as often.
    requests: root.requests().length,
    runs: [foreground, background].map((session) => session.events("session.execution.started").length),
    notices: (await root.notices()).length,
  }
}

test("oh-my-opencode-slim delegates, and tracks its tasks, as it does on stock", async () => {
  const [ours, theirs] = await Promise.all([undefined, stock()].map(delegate))
  expect(theirs.texts.at(-1)).toContain("Fixed it.")
  expect(ours).toEqual(theirs)
})
