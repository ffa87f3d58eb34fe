import { makeGlobalNode } from "@opencode/util/effect/app-node"
import { Layer } from "effect"
import { Bus } from "../bus.js"

export const node = makeGlobalNode({ name: "projections", layer: Layer.empty, deps: [Bus.node] })
