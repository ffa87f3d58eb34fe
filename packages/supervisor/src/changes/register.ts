export * as ChangesHooks from "./register.js"

import { Effect } from "effect"
import { Changes } from "./changes.js"
import { ChangesControl } from "./control.js"
import { ChangesIsolation } from "./isolation.js"
import { ChangesTurn } from "./turn.js"

/** All hooks of this folder, for one location. */
export const register = Effect.gen(function* () {
  for (const part of [yield* Changes.Service, yield* ChangesControl.make, yield* ChangesIsolation.make])
    yield* part.register
  yield* ChangesTurn.register
})
