export * as ChangesHooks from "./register.js"

import { Effect } from "effect"
import { Changes } from "./changes.js"
import { ChangesIsolation } from "./isolation.js"
import { ChangesTurn } from "./turn.js"
import { ChangesWarning } from "./warning.js"

/** All hooks of this folder, for one location. */
export const register = Effect.gen(function* () {
  for (const part of [yield* Changes.Service, yield* ChangesIsolation.make]) yield* part.register
  yield* ChangesWarning.register
  yield* ChangesTurn.register
})
