import { makeGlobalNode } from "@opencode/util/effect/app-node"
import { Layer } from "effect"
import { Session } from "../session.js"

/** The implementation that the series replaces. */
const make = Session.Service.useSync(() => ({}) as Interface)

export const node = makeGlobalNode({ service: Service, layer: Layer.effect(Service, make), deps: [Session.node] })
