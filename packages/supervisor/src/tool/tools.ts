export * as SuperviseTools from "./tools.js"

import type { SessionHooks } from "@opencode/plugin/effect/session"
import type { ToolHooks } from "@opencode/plugin/effect/tool"
import type { Tool } from "@opencode/schema/tool"
import { Effect, Predicate, Scope } from "effect"
import { SubagentChangesTool } from "../changes/tool.js"
import { SubagentLaunch } from "../control/launch.js"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentFamily } from "../store/family.js"
import { SubagentContract } from "../subagent-contract.js"
import { AskParentTool } from "./ask-parent.js"
import { SubagentCancelTool } from "./cancel.js"
import { SessionContextTool } from "./context.js"
import { failure } from "./define.js"
import { SubagentForkTool } from "./fork.js"
import { SuperviseHints } from "./hints.js"
import { SuperviseInput } from "./input.js"
import { SessionMessagesTool } from "./messages.js"
import { SuperviseOutput } from "./output.js"
import { SupervisePager } from "./pager.js"
import { SubagentRemoveTool } from "./remove.js"
import { SubagentSendTool } from "./send.js"
import { SessionStatusTool } from "./status.js"
import { SessionTimelineTool } from "./timeline.js"
import { SubagentWaitTool } from "./wait.js"

// These tools refuse an unknown argument, since ignoring it could stop or delete more than was meant.
const STRICT = [...SubagentContract.destructive, SubagentChangesTool.name]

export const register = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const host = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const family = yield* SubagentFamily.Service
  const launch = yield* SubagentLaunch.make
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
    AskParentTool.make,
    SubagentChangesTool.make(pager),
  ])
  const tools = definitions.map((define) => define(registry))
  const names = new Map(tools.map((tool) => [tool.name, Object.keys(tool.input.fields)]))
  yield* ctx.tool.transform((editor) => tools.forEach((tool: Tool.Info) => editor.add(tool)))

  yield* ctx.agent.transform((editor) => editor.update("explore", AskParentTool.allow))

  // Every agent asks, unless a rule of its own or of the user's says otherwise: those come after its first rule. The
  // config's agents are made after ours has loaded, so this waits for the first call of a tool.
  const askFirst = yield* ctx.agent
    .transform((editor) => {
      for (const { id } of editor.list()) editor.update(id, (agent) => SubagentContract.askFirst(agent, STRICT))
    })
    .pipe(Scope.provide(yield* Effect.scope), Effect.uninterruptible, Effect.cached)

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
      if (!names.has(event.tool)) return
      yield* Effect.andThen(askFirst, host.caughtUp)
      const input = event.input ?? {}
      if (!Predicate.isObject(input)) return
      const sent = argumentsOf(event)
      if (!sent) return
      if (sent.complaint && STRICT.includes(event.tool))
        return yield* failure({ message: `${sent.complaint} Nothing changed. Call it again with only those.` })
      event.input = { ...sent.respelt, ...SuperviseInput.normalize(input) }
    }),
  )

  yield* ctx.tool.hook("execute.after", (event) =>
    Effect.sync(() => {
      const sized = event.status === "error" && SuperviseHints.isUnfinished(event.error.message)
      const complaint = STRICT.includes(event.tool) ? undefined : argumentsOf(event)?.complaint
      if (complaint) SuperviseHints.prepend(event, `${complaint} The rest was ignored.`)
      if (event.status === "error" && names.has(event.tool) && !sized)
        event.error.message = SuperviseOutput.shortenError(event.error.message)
    }),
  )

  // Depends on the session's depth and agent alone, so the set stays the same and the prompt cache holds.
  const offer = (event: SessionHooks["context"]) =>
    SessionObserver.guard(
      Effect.fnUntraced(function* () {
        const childless = !event.tools.subagent || (yield* launch.depthReached(event.sessionID)) !== undefined
        const own = [SessionTimelineTool.name, AskParentTool.name]
        if (childless) for (const name of names.keys()) if (!own.includes(name)) delete event.tools[name]
        if (!(yield* family.get(event.sessionID))?.parentID) delete event.tools[AskParentTool.name]
        const offered = ["subagent", ...names.keys()].filter((name) => name in event.tools)
        if (offered.join() === registry.get(event.sessionID)?.tools?.join()) return
        registry.feed(event.sessionID, { type: "changed", session: { tools: offered } })
      }),
    )
  yield* ctx.session.hook("context", offer)
  yield* ctx.session.hook("compaction", offer)
  yield* ctx.session.hook("generate", offer)
})
