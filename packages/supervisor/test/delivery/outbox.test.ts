import { Effect, Exit, Layer, Logger } from "effect"
import { TestClock } from "effect/testing"
import { expect, test } from "vitest"
import { SubagentOutbox } from "#core/delivery/outbox"
import { Host } from "#core/host/host"
import { RunRegistry } from "#core/run/registry"
import { SubagentFamily } from "#core/store/family"

const message = (id, fields = {}, parentID = "ses_root") => ({
  id,
  about: { parentID, childID: `ses_${id}`, agent: "General", description: "Task" },
  notice: { state: "completed", text: "Answer" },
  wake: true,
  ...fields,
})

/** Sends the messages together, to inboxes that take a moment to admit each. */
function send(...messages) {
  const inbox = new Set()
  const wakes = []
  const synthetic = ({ id, sessionID, resume }) =>
    Effect.map(Effect.sleep(id === "slow" ? 100 : 1), () => inbox.add(id) && resume && wakes.push(sessionID))
  const host = Layer.succeed(Host.Service, { session: { synthetic, wait: () => Effect.void } })
  const family = Layer.succeed(SubagentFamily.Service, { get: (id) => Effect.succeed({ id }), isDeleted: () => false })
  return Effect.gen(function* () {
    const outbox = yield* SubagentOutbox.Service
    const post = (each) => Effect.tap(outbox.send(each), () => each.after?.(outbox, inbox) ?? Effect.void)
    const sending = Effect.forEach(messages, (each) => Effect.exit(post(each)), { concurrency: "unbounded" })
    const beside = Effect.forEach(messages, (each) => each.beside?.(outbox, inbox) ?? Effect.void)
    const [exits] = yield* Effect.all([sending, beside, TestClock.adjust("1 second")], { concurrency: 3 })
    return { exits, inbox: [...inbox].toSorted(), wakes }
  }).pipe(
    Effect.provide(Layer.provide(SubagentOutbox.layer, RunRegistry.layer)),
    Effect.provide([host, family, TestClock.layer(), Logger.layer([])]),
    Effect.runPromise,
  )
}

test("messages that are ready together wake their parent once, and one that is no longer true is dropped", async () => {
  const stale = message("b", { current: () => false })
  expect(await send(message("a"), stale, message("c"), message("d", { wake: false }, "ses_other"))).toEqual({
    exits: [true, false, true, true].map(Exit.succeed),
    inbox: ["a", "c", "d"],
    wakes: ["ses_root"],
  })
})

test("a message that meets a bug fails alone, and holds up no other to the same parent", async () => {
  const { exits, inbox, wakes } = await send(message("a", { current: () => JSON.parse("{") }), message("b"))
  expect([exits.map(Exit.isSuccess), inbox, wakes]).toEqual([[false, true], ["b"], ["ses_root"]])
})

test("a sender whose message is in the inbox does not wait for a later one", async () => {
  const seen = []
  const first = message("a", { after: (outbox) => outbox.send(message("slow")) })
  await send(first, message("b", { after: (_, inbox) => Effect.sync(() => seen.push(...inbox)) }))
  expect(seen).toEqual(["a", "b"])
})

test("a request that begins while notices go in waits for all of them, and another parent's does not", async () => {
  const seen = []
  const request = (parentID) => (outbox, inbox) =>
    Effect.map(
      Effect.delay(
        Effect.suspend(() => outbox.admitted(parentID)),
        10,
      ),
      () => seen.push([...inbox]),
    )
  await send(
    message("a", { beside: request("ses_other") }),
    message("slow", { beside: request("ses_root") }),
    message("b"),
  )
  expect(seen).toEqual([["a"], ["a", "slow", "b"]])
})
