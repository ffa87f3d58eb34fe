import { Asker } from "#clients/asker"
import { ClientAsks } from "#clients/asks"
import { DeadLinks } from "#clients/links"
import { Form } from "#host/form"
import { Permission } from "#host/permission"
import { Session } from "#host/session"
import { SessionStore } from "#host/session-store"
import { amendments as childFork } from "./child-fork"
import { amendments as eventLineage } from "./event-lineage"
import { amend, around } from "./graph"
import { amendments as pluginSession } from "./plugin-session"
import { amendments as serverPlugins } from "./server-plugins"
import { amendments as sessionStatus } from "./session-status"
import { amendments as turnHooks } from "./turn-hooks"

/** All our changes to the layer graph. Where two wrap one node, the later is the outer one. */
export const graph = amend([
  ...pluginSession,
  ...childFork,
  ...eventLineage,
  ...sessionStatus,
  ...serverPlugins,
  ...turnHooks,
  { node: Permission.node, layer: ClientAsks.around },
  { node: Form.node, deps: [SessionStore.node], layer: around(Asker.forms) },
  { node: Session.node, layer: around(DeadLinks.layer) },
])
