import { SubagentTasks } from "#core/subagent/adapter/tasks"
import { SubagentControl } from "#core/subagent/control"
import { SuperviseTool } from "#core/tool/supervise"
import { amend } from "./graph"
import { add, supervisor, type List } from "./plugins"

export const graph = amend([{ node: supervisor, deps: [SubagentControl.node, SubagentTasks.node] }])

export const plugins = (list: List): List => add(list, SuperviseTool.Plugin)
