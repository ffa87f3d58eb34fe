export * as ClientAsks from "./asks.js"

import { Context, Effect, Layer } from "effect"
import { Bus } from "#host/bus"
import { Permission } from "#host/permission"
import { AskWords } from "./ask-words.js"

/** Holds the ask that one call of `assert` has put to the user, if it had to ask. */
interface Asking {
  request?: Permission.Request
}

const Asking = Context.Reference<Asking | undefined>("@opencode/ClientAsks/Asking", { defaultValue: () => undefined })

/** The IDs of a location's asks that have had no reply. */
class Open extends Context.Service<Open, Set<string>>()("@opencode/ClientAsks/Open") {}

/** The bus that opencode's permission service publishes on. */
const outgoing = Layer.effect(
  Bus.Service,
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const open = yield* Open
    const publish: Bus.Interface["publish"] = Effect.fnUntraced(function* (definition, data, options) {
      if (definition.type === "permission.replied") open.delete((data as { requestID: string }).requestID)
      if (definition.type !== "permission.asked") return yield* bus.publish(definition, data, options)
      const request = data as Permission.Request
      open.add(request.id)
      Object.assign((yield* Asking) ?? {}, { request })
      return yield* bus.publish(definition, AskWords.add(request) as typeof data, options)
    })
    return Bus.Service.of({ ...bus, publish })
  }),
)

const shown = Layer.effect(
  Permission.Service,
  Effect.gen(function* () {
    const permission = yield* Permission.Service
    const bus = yield* Bus.Service
    const open = yield* Open

    const withdraw = Effect.fnUntraced(function* ({ request }: Asking) {
      if (!request || !open.delete(request.id)) return
      const { id: requestID, sessionID } = request
      yield* bus.publish(
        Permission.Event.Replied,
        { sessionID, requestID, reply: "reject" },
        { metadata: { withdrawn: true } },
      )
    })

    const worded = Effect.map((requests: readonly Permission.Request[]) => requests.map(AskWords.add))
    return Permission.Service.of({
      ...permission,
      assert: (input) =>
        Effect.suspend(() => {
          const asking: Asking = {}
          return permission.assert(input).pipe(
            Effect.provideService(Asking, asking),
            Effect.onError(() => Effect.ignoreCause(withdraw(asking), { log: true })),
          )
        }),
      get: (id) => Effect.map(permission.get(id), (request) => request && AskWords.add(request)),
      list: () => worded(permission.list()),
      forSession: (sessionID) => worded(permission.forSession(sessionID)),
    })
  }),
)

/**
 * Wraps opencode's permission service for its clients. Our asks get their explanation only on the way out, so no rule
 * and no hook sees it. When an interrupted call drops its ask, this publishes a reply, so that clients take the ask
 * down.
 */
export const around = <E, R>(theirs: Layer.Layer<never, E, R>) =>
  shown.pipe(Layer.provide(Layer.provide(theirs, outgoing)), Layer.provide(Layer.sync(Open, () => new Set())))
