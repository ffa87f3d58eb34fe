import { ClientAsks } from "#clients/asks"
import { RunRegistry } from "#core/subagent/run/registry"
import { Permission } from "#host/permission"
import type { Amendment } from "./graph"

export const amendments: readonly Amendment[] = [
  { node: Permission.node, deps: [RunRegistry.node], layer: ClientAsks.around },
]
