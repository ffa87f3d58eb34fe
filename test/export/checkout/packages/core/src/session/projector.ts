export * as SessionProjector from "./projector.js"

import { makeGlobalNode } from "@opencode/util/effect/app-node"
import { Effect, Layer } from "effect"
import { Bus } from "../bus.js"
import type { Database } from "../database/database.js"
import type { SessionEvent } from "./event.js"

export const projectFork = Effect.fnUntraced(function* (
  db: Database.Interface["db"],
  event: typeof SessionEvent.Forked.Type,
) {
  const inherited: string | undefined = "A copy"
  const row: Record<"parent_id" | "fork_session_id" | "title", string | null | undefined> = {
    parent_id: null,
    fork_session_id: event.data.parentID,
    title: inherited,
  }
  yield* Effect.log(db, row)
})

export const node = makeGlobalNode({ name: "projections", layer: Layer.empty, deps: [Bus.node] })
