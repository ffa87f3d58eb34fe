import { Effect, Exit, Logger, Scope } from "effect"
import { TestClock } from "effect/testing"
import fc from "fast-check"
import { expect, test } from "vitest"
import { SubagentOutbox } from "../../src/delivery/outbox.js"
import { SubagentBacklog } from "../../src/store/backlog.js"

const run = (body) =>
  Effect.gen(body).pipe(Effect.scoped, Effect.provide([TestClock.layer(), Logger.layer([])]), Effect.runPromise)

const letter = (key, parentID = "ses_root", fields = {}) => ({
  key,
  id: `msg_${key}`,
  about: { parentID, childID: `ses_${key % 3}` },
  notice: { state: "completed", text: `Answer ${key}` },
  wake: true,
  ...fields,
})

/** A ledger and the parents' inboxes, either of which can be down. A write can also fail after it has been made. */
function world() {
  const store = { kept: new Map(), saved: new Set(), inbox: [], wakes: [], ledger: "up", inboxes: "up" }
  const write = (part, change) =>
    Effect.sync(() => {
      if (store[part] !== "down") change()
      if (store[part] !== "up") throw Object.assign(new Error("database is locked"), { name: "SQLiteError" })
    })
  const start = Effect.gen(function* () {
    const note = yield* SubagentBacklog.make((_, { undelivered }) =>
      write("ledger", () => {
        for (const [key, kept] of Object.entries(undelivered)) {
          if (kept) store.kept.set(Number(key), kept)
          if (kept) store.saved.add(Number(key))
          else store.kept.delete(Number(key))
        }
      }),
    )
    return yield* SubagentOutbox.make({
      note,
      admit: ({ id }) => write("inboxes", () => store.inbox.includes(id) || store.inbox.push(id)),
      wake: (parentID) => write("inboxes", () => store.wakes.push(parentID)),
      gather: () => Effect.sleep(10),
    })
  })
  return { store, start }
}

test("letters that are ready together wake their parent once, and one that is no longer true is dropped", () =>
  run(function* () {
    const { store, start } = world()
    const outbox = yield* start
    const letters = [
      letter(1),
      letter(2, "ses_root", { current: () => false }),
      letter(3),
      letter(4, "ses_other", { wake: false }),
    ]
    const [sent] = yield* Effect.all(
      [Effect.forEach(letters, outbox.send, { concurrency: "unbounded" }), TestClock.adjust(10)],
      {
        concurrency: 2,
      },
    )
    expect([sent, store.inbox.toSorted(), store.wakes]).toEqual([
      [true, false, true, true],
      ["msg_1", "msg_3", "msg_4"],
      ["ses_root"],
    ])
  }))

test("a letter that meets a bug fails alone, and holds up no other to the same parent", () =>
  run(function* () {
    const { store, start } = world()
    const outbox = yield* start
    const letters = [letter(1, "ses_root", { current: () => JSON.parse("{") }), letter(2)]
    const sending = Effect.forEach(letters, (each) => Effect.exit(outbox.send(each)), { concurrency: 2 })
    const [exits] = yield* Effect.all([sending, TestClock.adjust(10)], { concurrency: 2 })
    expect([exits.map(Exit.isSuccess), store.inbox, store.wakes]).toEqual([[false, true], ["msg_2"], ["ses_root"]])
  }))

const health = fc.constantFrom("up", "down", "unsure")
const move = fc.oneof(
  fc.constantFrom("result", "result", "crash"),
  fc.record({ ledger: health, inboxes: health }),
  fc.integer({ min: 1, max: 3000 }),
)

test("whenever the store fails or the server crashes, each result that was saved or never crashed on arrives once", () =>
  fc.assert(
    fc.asyncProperty(fc.array(move, { maxLength: 25, size: "max" }), (script) =>
      run(function* () {
        const { store, start } = world()
        const parentOf = (key) => `ses_parent${key % 2}`
        const owed = new Set()
        const server = { results: 0 }
        const deliver = (each) =>
          Effect.andThen(server.outbox.send(each), server.outbox.forget(each.about.childID, each.key))
        const fork = (work) => Effect.forkIn(work, server.scope, { startImmediately: true })
        const boot = Effect.gen(function* () {
          server.scope = yield* Scope.make()
          server.outbox = yield* Scope.provide(start, server.scope)
          for (const [key, { id, notice }] of store.kept)
            yield* fork(deliver(letter(key, parentOf(key), { id, notice })))
        })

        yield* boot
        for (const each of [...script, { ledger: "up", inboxes: "up" }, 60_000]) {
          if (typeof each === "number") yield* TestClock.adjust(each)
          if (typeof each === "object") Object.assign(store, each)
          if (each === "result") {
            const result = letter(++server.results, parentOf(server.results))
            owed.add(result.key)
            yield* fork(Effect.andThen(server.outbox.keep(result), () => deliver(result)))
          }
          if (each !== "crash") continue
          yield* Scope.close(server.scope, Exit.void)
          // What the ledger never took is rebuilt from the child's history, which is the recovery's part.
          for (const key of owed) if (!store.inbox.includes(`msg_${key}`) && !store.saved.has(key)) owed.delete(key)
          yield* boot
        }
        yield* Scope.close(server.scope, Exit.void)
        expect(store.inbox.toSorted()).toEqual([...owed].map((key) => `msg_${key}`).toSorted())
        expect([...store.kept.keys()]).toEqual([])
      }),
    ),
    { seed: 1, numRuns: 100 },
  ))
