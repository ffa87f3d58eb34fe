export * as SuperviseTool from "./supervise.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import type { SessionHooks } from "@opencode/plugin/effect/session"
import type { ToolHooks } from "@opencode/plugin/effect/tool"
import type { Tool } from "@opencode/schema/tool"
import { Effect, Predicate } from "effect"
import { SubagentRpc } from "../plugin/subagent-rpc.js"
import { SessionObserver } from "../session/observer.js"
import { SubagentTasks } from "../subagent/adapter/tasks.js"
import { SubagentControl } from "../subagent/control.js"
import { SubagentRoom } from "../subagent/delivery/room.js"
import { RunRegistry } from "../subagent/run/registry.js"
import { SubagentDraft } from "../subagent/store/draft.js"
import { SubagentStorage } from "../subagent/store/storage.js"
import { SubagentCancelTool } from "./supervise/cancel.js"
import { SessionContextTool } from "./supervise/context.js"
import { callerOf, failure } from "./supervise/define.js"
import { SubagentForkTool } from "./supervise/fork.js"
import { SuperviseHints } from "./supervise/hints.js"
import { SuperviseInput } from "./supervise/input.js"
import { SessionMessagesTool } from "./supervise/messages.js"
import { SuperviseOutput } from "./supervise/output.js"
import { SupervisePager } from "./supervise/pager.js"
import { SubagentRemoveTool } from "./supervise/remove.js"
import { SubagentSendTool } from "./supervise/send.js"
import { SessionStatusTool } from "./supervise/status.js"
import { SessionTimelineTool } from "./supervise/timeline.js"
import { SubagentWaitTool } from "./supervise/wait.js"

// These tools refuse an unknown argument, since ignoring it could stop or delete more than was meant.
const STRICT = [SubagentCancelTool.name, SubagentRemoveTool.name]

export const Plugin = {
  id: SubagentStorage.PLUGIN_ID,
  effect: Effect.fn("SuperviseTool.Plugin")(function* (ctx: Context) {
    const registry = yield* RunRegistry.Service
    const tasks = yield* SubagentTasks.Service
    const control = yield* SubagentControl.Service
    const drafts = yield* SubagentDraft.Service
    yield* SubagentRpc.register(ctx)
    const pager = yield* SupervisePager.make
    const definitions = yield* Effect.all([
      SessionStatusTool.make(pager),
      SessionMessagesTool.make(pager),
      SessionContextTool.make(pager),
      SessionTimelineTool.make(pager),
      SubagentSendTool.make,
      SubagentForkTool.make,
      SubagentWaitTool.make,
      SubagentCancelTool.make,
      SubagentRemoveTool.make,
    ])
    const tools = definitions.map((define) => define(registry))
    const names = new Map(tools.map((tool) => [tool.name, Object.keys(tool.input.fields)]))
    yield* ctx.tool.transform((editor) => tools.forEach((tool: Tool.Info) => editor.add(tool)))

    const callOf = (event: { readonly sessionID: string; readonly id: string }) =>
      registry.get(event.sessionID)?.run?.calls.find((call) => call.id === event.id)

    // By the time of our hooks, opencode has dropped the arguments that it does not know.
    const argumentsOf = (event: ToolHooks["execute.before" | "execute.after"]) => {
      const known = names.get(event.tool)
      return known && SuperviseInput.review(event.tool, callOf(event)?.sent ?? {}, known)
    }

    yield* ctx.tool.hook(
      "execute.before",
      Effect.fnUntraced(function* (event) {
        const input = event.input ?? {}
        if (!Predicate.isObject(input)) return
        if (event.tool === "subagent") {
          // opencode accepts an empty string for each optional argument of `subagent` except this one.
          if (input.background === "") event.input = { ...input, background: false }
          yield* Effect.mapError(control.refuseLaunch(event.sessionID), failure)
          if (Predicate.isString(input.sessionID))
            yield* Effect.mapError(control.refuseForeignRun(event.sessionID, input.sessionID), (error) =>
              failure(error, callerOf(registry, event.sessionID).tools),
            )
        }
        const sent = argumentsOf(event)
        if (!sent) return
        if (sent.complaint && STRICT.includes(event.tool))
          return yield* failure({ message: `${sent.complaint} Nothing changed. Call it again with only those.` })
        event.input = { ...sent.respelt, ...SuperviseInput.normalize(input) }
      }),
    )

    yield* ctx.tool.hook("execute.after", (event) =>
      SessionObserver.guard(
        Effect.fnUntraced(function* () {
          if (event.tool === "subagent") SuperviseHints.point(event, registry)
          const complaint = STRICT.includes(event.tool) ? undefined : argumentsOf(event)?.complaint
          if (complaint) SuperviseHints.prepend(event, `${complaint} The rest was ignored.`)
          if (event.status !== "error") return
          // opencode's error for a cancelled child gives no reason, so our result replaces it.
          const childID = event.tool === "subagent" ? callOf(event)?.awaits : undefined
          const result = childID && (yield* tasks.returning(childID))
          if (childID && result && result.state === "cancelled")
            event.error.message = SuperviseHints.unfinished(childID, result)
          if (names.has(event.tool)) event.error.message = SuperviseOutput.shortenError(event.error.message)
          if (event.tool !== "subagent") return
          // opencode cuts only the result of a call that succeeded.
          const room = registry.get(event.sessionID)?.run?.settings?.room
          event.error.message = yield* SubagentRoom.fit(event.error.message, room, drafts.spill)
        }),
      ),
    )

    // Depends on the session's depth and agent alone, so the set stays the same and the prompt cache holds.
    const offer = (event: SessionHooks["context"]) =>
      SessionObserver.guard(
        Effect.fnUntraced(function* () {
          const childless = !event.tools.subagent || (yield* control.depthReached(event.sessionID)) !== undefined
          if (childless)
            for (const name of names.keys()) if (name !== SessionTimelineTool.name) delete event.tools[name]
          const offered = ["subagent", ...names.keys()].filter((name) => name in event.tools)
          registry.feed(event.sessionID, { type: "offered", tools: offered })
        }),
      )
    yield* ctx.session.hook("context", offer)
    yield* ctx.session.hook("compaction", offer)
    yield* ctx.session.hook("generate", offer)
  }),
}
