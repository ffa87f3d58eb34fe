export * as PluginSupervisor from "./supervisor.js"

import { makeLocationNode } from "@opencode/util/effect/app-node"
import { Layer } from "effect"
import { PluginInternal } from "./internal.js"

const layer = Layer.effectDiscard(PluginInternal.list())

const needed = [PluginInternal.requirements] as const

export const node = makeLocationNode({ name: "plugin-supervisor", layer, deps: needed })
