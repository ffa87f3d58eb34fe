import { Effect, Stream } from "effect"

const ACPService = { make: (parts: object) => parts }

export const connect = Effect.gen(function* () {
  const client = { event: { subscribe: () => Stream.make({ type: "server.connected" }) } }
  const connection = { sessionUpdate: Effect.log }
  const sessions = { require: Effect.log }
  yield* Effect.succeed({ service: ACPService.make({ client, connection, sessions }), connection })
})
