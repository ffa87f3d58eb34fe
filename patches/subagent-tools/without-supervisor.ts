// What the seams of test/export/binary.ts call. That binary has the five pull requests and no supervisor, and is not shipped.

import { Context, Effect } from "effect"
import { amendments as childFork } from "#bridge/child-fork"
import { amendments as eventLineage } from "#bridge/event-lineage"
import { amend } from "#bridge/graph"
import { amendments as pluginSession } from "#bridge/plugin-session"
import { amendments as sessionStatus } from "#bridge/session-status"
import { SubagentControlTools } from "#bridge/tool/subagent-control"
import { Bus } from "#host/bus"
import { Job } from "#host/job"
import type { Context as PluginContext } from "#host/plugin"

export const graph = amend([...pluginSession, ...childFork, ...eventLineage, ...sessionStatus])

// 2.2.5 has no flags, so this stands in for `dev`'s.
const enabled = () => process.env.OPENCODE_FLAGS === "subagent_tools"

type List = () => Effect.Effect<{ readonly post: readonly unknown[] }, never, unknown>

/** Wraps the function that lists opencode's built-in plugins. */
export const withTools =
  (list: List): List =>
  () =>
    Effect.zipWith(list(), Effect.context<Bus.Service | Job.Service>(), (theirs, context) => {
      const services = Context.pick(Bus.Service, Job.Service)(context)
      const effect = (ctx: PluginContext) => Effect.provide(SubagentControlTools.install(ctx, enabled), services)
      return { ...theirs, post: [...theirs.post, { id: SubagentControlTools.Plugin.id, effect }] }
    })
