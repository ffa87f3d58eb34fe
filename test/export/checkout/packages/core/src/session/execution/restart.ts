export * as SessionRestart from "./restart.js"

import { makeGlobalNode } from "@opencode/util/effect/app-node"
import { Effect, Layer } from "effect"
import { Job } from "../../job.js"
import { Session } from "../../session.js"
import { SessionStore } from "../store.js"

const resume = () => Layer.effectDiscard(Effect.all([Job.Service, Session.Service, SessionStore.Service]))

export const node = makeGlobalNode({
  name: "restart",
  layer: resume(),
  deps: [Job.node, Session.node, SessionStore.node],
})
