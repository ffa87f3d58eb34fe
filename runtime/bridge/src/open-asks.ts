import { ClientAsks } from "#clients/asks"
import { RunRegistry } from "#core/subagent/run/registry"
import { Permission } from "#host/permission"
import { amend } from "./graph"

export const graph = amend([{ node: Permission.node, deps: [RunRegistry.node], layer: ClientAsks.around }])
