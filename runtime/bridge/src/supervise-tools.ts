import { SubagentDraft } from "#core/subagent/store/draft"
import { SuperviseTool } from "#core/tool/supervise"
import { extend, type NodeOptions } from "./node"
import { add, type List } from "./plugins"

export const sessionNode = (node: NodeOptions): NodeOptions => extend(node, SubagentDraft.layer)

export const plugins = (list: List): List => add(list, SuperviseTool.Plugin)
