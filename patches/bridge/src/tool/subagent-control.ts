export * as SubagentControlTools from "./subagent-control.js"

import type { SessionHooks } from "@opencode/plugin/effect/session"
import type { Session } from "@opencode/schema/session"
import type { SessionMessage } from "@opencode/schema/session-message"
import type { Tool } from "@opencode/schema/tool"
import { Clock, Effect, Function, Predicate, Schema, Stream } from "effect"
import { SubagentContract } from "#core/subagent-contract"
import { Bus } from "#host/bus"
import { Config } from "#host/config"
import { ConfigEntryObserver } from "#host/entry-observer"
import { Flag } from "#host/flag"
import { Job } from "#host/job"
import type { Context } from "#host/plugin"
import { SessionEvent } from "#host/session-event"
import { ToolFailure } from "#host/tool-failure"

const PAGE = 20
const EXCERPT = 1000
const CHILDREN = 1000

const { SessionID, Cursor, Full, Limit, Prompt, Before } = SubagentContract

// Only our own lines start at the margin, so a subagent's text cannot pass for one of them.
const block = (heading: string, text = "") => (text ? `${heading}\n${text.replace(/^/gm, "  ")}` : heading)

function render(message: SessionMessage.Info, full = false) {
  const clip = (text: string) => (full || text.length <= EXCERPT ? text : `${text.slice(0, EXCERPT)}… (cut, use full)`)
  const heading = `[${message.id}] ${message.type}`
  if (message.type === "compaction" && message.status === "completed") return block(heading, message.summary)
  if (message.type === "shell") return block(heading, message.command)
  if (message.type !== "assistant") return block(heading, "text" in message ? message.text : "")
  const parts = message.content.flatMap((part) => {
    if (part.type !== "tool") return part.text ? block(`${part.type}:`, part.text) : []
    const content = part.state.status === "completed" ? part.state.content : []
    const output = content.map((item) => (item.type === "text" ? item.text : `(${item.mime})`)).join("\n")
    const result = part.state.status === "error" ? part.state.error.message : output
    return block(`${part.name} ${clip(JSON.stringify(part.state.input))}: ${part.state.status}`, clip(result))
  })
  return block(heading, [...parts, ...(message.error ? [block("error:", message.error.message)] : [])].join("\n"))
}

/** For each running session: its last sign of life, and the text of its open step, which a fork would leave out. */
const watch = Effect.fnUntraced(function* (enabled: () => boolean) {
  const bus = yield* Bus.Service
  const live = new Map<Session.ID, { readonly type: string; readonly at: number; readonly text: string }>()
  const { Execution, Step, Text, Reasoning } = SessionEvent
  const ends = [Execution.Succeeded, Execution.Failed, Execution.Interrupted] as const
  const input = SessionEvent.Tool.Input.Started
  yield* bus.subscribe([...ends, Execution.Started, Step.Started, Step.Ended, Text.Delta, Reasoning.Delta, input]).pipe(
    Stream.runForEach((event) =>
      Effect.sync(() => {
        const sessionID = event.data.sessionID
        if (!enabled() || ends.some((end) => end.type === event.type)) return void live.delete(sessionID)
        const before = event.type.startsWith("session.step.") ? "" : (live.get(sessionID)?.text ?? "")
        const text = event.type === "session.text.delta" ? before + event.data.delta : before
        live.set(sessionID, { type: event.type, at: event.created, text })
      }),
    ),
    Effect.forkScoped({ startImmediately: true }),
  )
  return live
})

const define = <Input>(
  name: SubagentContract.Name,
  description: string,
  input: Schema.Codec<Input, unknown>,
  run: (input: Input, call: Tool.Context) => Effect.Effect<Tool.Result<undefined>, unknown>,
): Tool.Info => ({
  name,
  description,
  options: { codemode: false, permission: SubagentContract.actions[name] },
  input,
  execute: (given, call) =>
    Effect.mapError(run(given, call), (error) => {
      const reason = (Predicate.hasProperty(error, "message") && error.message) || error
      return new ToolFailure({ message: `${name} failed: ${String(reason)}` })
    }),
})

export const install = Effect.fn("SubagentControlTools.install")(function* (ctx: Context, enabled: () => boolean) {
  const jobs = yield* Job.Service
  const live = yield* watch(enabled)

  const children = (parentID: Session.ID) =>
    Effect.map(ctx.session.list({ parentID, limit: CHILDREN }), (page) => page.data)

  /** A session and all below it, each before its own children. */
  const tree = Effect.fnUntraced(function* (top: Session.Info) {
    const all = [top]
    for (const session of all) all.push(...(yield* children(session.id)))
    return all
  })

  // An unknown ID and somebody else's get the same answer, which tells nothing about them.
  const own = Effect.fnUntraced(function* (call: Tool.Context, id: string) {
    const find = (sessionID: Session.ID) => Effect.orElseSucceed(ctx.session.get({ sessionID }), () => undefined)
    const chain = [yield* find(id as Session.ID)]
    for (const session of chain) if (session?.parentID) chain.push(yield* find(session.parentID))
    const ancestors = chain.flatMap((session) => session?.parentID ?? [])
    if (chain[0] && SubagentContract.reaches(call, ancestors)) return chain[0]
    return yield* new ToolFailure({ message: "That is not one of your subagents. session_status lists them." })
  })

  const permit = (call: Tool.Context, name: SubagentContract.Name, sessions: readonly Session.Info[]) => {
    const agents = [...new Set(sessions.map((session) => session.agent ?? "*"))]
    const action = SubagentContract.actions[name]
    return ctx.permission.assert(SubagentContract.ask(call, action, agents, SubagentContract.about(sessions[0])))
  }

  const readable = (call: Tool.Context, id: string) =>
    Effect.tap(own(call, id), (session) => permit(call, "session_messages", [session]))

  const status = Effect.fnUntraced(function* ({ id: sessionID, ...session }: Session.Info) {
    const running = sessionID in (yield* ctx.session.active())
    const waiting = (yield* ctx.permission.list({ sessionID })).length > 0
    const last = live.get(sessionID)
    return JSON.stringify({
      sessionID,
      parentID: session.parentID,
      agent: session.agent,
      description: session.title,
      state: waiting ? "waiting" : running ? "running" : "idle",
      outcome: running ? undefined : session.outcome,
      lastEvent: last && {
        type: last.type,
        secondsAgo: Math.round(((yield* Clock.currentTimeMillis) - last.at) / 1e3),
      },
      queued: (yield* ctx.session.inbox.list({ sessionID })).length,
    })
  })

  const halt = Effect.fnUntraced(function* ({ id: sessionID }: Session.Info) {
    yield* jobs.cancelSession(sessionID)
    // An item that is delivered meanwhile is stopped by the interrupt.
    for (const item of yield* ctx.session.inbox.list({ sessionID }))
      yield* Effect.ignore(ctx.session.inbox.cancel({ sessionID, inboxID: item.id }))
    yield* ctx.session.interrupt({ sessionID })
    yield* ctx.session.wait({ sessionID })
  })

  const tools = [
    define(
      "session_status",
      "Check whether your subagents are running, waiting for the user or idle, and how long each has been silent. One JSON record a line. Use it when one seems stuck; results arrive unasked, so do not poll.",
      Schema.Struct({ sessionID: Schema.optionalKey(SessionID) }),
      Effect.fnUntraced(function* (input, call) {
        if (input.sessionID) return { content: yield* status(yield* readable(call, input.sessionID)) }
        const below = (yield* tree(yield* ctx.session.get({ sessionID: call.sessionID }))).slice(1)
        // A rule that hides one agent leaves the others in the list.
        const groups = yield* Effect.filter([...Map.groupBy(below, (session) => session.agent).values()], (group) =>
          Effect.isSuccess(permit(call, "session_status", group)),
        )
        return { content: (yield* Effect.forEach(groups.flat(), status)).join("\n") || "You have no subagents." }
      }),
    ),
    define(
      "session_messages",
      "Read a subagent's transcript when it is stuck, failed or gave a short result. Includes the text of an unfinished step, and what came before a compaction. Newest page first.",
      Schema.Struct({
        sessionID: SessionID,
        limit: Limit(`Messages a page, default ${PAGE}`),
        cursor: Cursor,
        full: Full,
      }),
      Effect.fnUntraced(function* (input, call) {
        const sessionID = (yield* readable(call, input.sessionID)).id
        const limit = Math.min(input.limit ?? PAGE, 200)
        const page = yield* ctx.session.message.list({ sessionID, limit, cursor: input.cursor || undefined })
        const draft = !input.cursor && live.get(sessionID)?.text
        const lines = [
          ...page.data.toReversed().map((message) => render(message, input.full)),
          draft && block("[unfinished step]", draft),
          page.data.length === limit && `next cursor: ${page.cursor.next}`,
        ]
        return { content: lines.filter(Boolean).join("\n") || "No more messages." }
      }),
    ),
    define(
      "session_context",
      "See what a subagent's model knows now: its history since the last compaction. Use it to choose between a follow-up and a fresh subagent.",
      Schema.Struct({ sessionID: SessionID, full: Full }),
      Effect.fnUntraced(function* (input, call) {
        const messages = yield* ctx.session.context({ sessionID: (yield* readable(call, input.sessionID)).id })
        return { content: messages.map((message) => render(message, input.full)).join("\n") || "No messages." }
      }),
    ),
    define(
      "subagent_fork",
      "Rescue a hung or failed subagent, or branch one: copies its history and its unfinished text into a new subagent, and prompts that. The original is untouched. Returns like subagent.",
      Schema.Struct({ sessionID: SessionID, prompt: Prompt, before: Before }),
      Effect.fnUntraced(function* (input, call) {
        const source = yield* readable(call, input.sessionID)
        const subagent = (yield* ctx.tool.list()).find((tool) => tool.id === "subagent")
        if (!subagent) return yield* new ToolFailure({ message: "A plugin has removed the subagent tool." })
        const before = (input.before || undefined) as SessionMessage.ID | undefined
        const draft = !before && live.get(source.id)?.text
        const prompt = draft
          ? `${block("Your last step was cut after this text:", draft)}\n\n${input.prompt}`
          : input.prompt
        const copy = yield* ctx.session.fork({ sessionID: source.id, parentID: call.sessionID, before })
        // The subagent tool checks the depth and the permission, and reports the result. Its progress marks the start.
        const run = { started: false }
        const progress: Tool.Context["progress"] = (update) => {
          run.started = true
          return call.progress(update)
        }
        const task = { sessionID: copy.id, agent: source.agent ?? "general", description: copy.title ?? "Fork", prompt }
        const result = yield* Effect.onError(subagent.execute(task, { ...call, progress }), () =>
          run.started ? Effect.void : Effect.ignore(ctx.session.remove({ sessionID: copy.id })),
        )
        return { content: result.content, metadata: result.metadata }
      }),
    ),
    define(
      "subagent_cancel",
      "Stop a subagent that is stuck or no longer needed, with all below it, their background work and their queued input. It stays readable and can be forked or continued. May ask the user.",
      Schema.Struct({ sessionID: SessionID }),
      Effect.fnUntraced(function* (input, call) {
        const session = yield* own(call, input.sessionID)
        yield* permit(call, "subagent_cancel", yield* tree(session))
        yield* halt(session)
        // Listed again, now that it starts no more. From the bottom up, because the end of a child can wake its parent.
        yield* Effect.forEach((yield* tree(session)).toReversed(), halt, { discard: true })
        return { content: `Cancelled ${session.id}. Its work stays readable with session_messages.` }
      }),
    ),
    define(
      "subagent_remove",
      "Stop a subagent, then delete it and all below it for good. Only when its transcript is of no more use; otherwise use subagent_cancel. Asks the user.",
      Schema.Struct({ sessionID: SessionID }),
      Effect.fnUntraced(function* (input, call) {
        const session = yield* own(call, input.sessionID)
        yield* permit(call, "subagent_remove", yield* tree(session))
        yield* ctx.session.remove({ sessionID: session.id })
        return { content: `Removed ${session.id} and all below it.` }
      }),
    ),
  ]

  // A plugin that has a tool of the same name keeps it, so the model never sees two sets.
  yield* ctx.tool.transform((editor) => {
    if (enabled()) tools.filter((tool) => !editor.get(tool.name)).forEach((tool) => editor.add(tool))
  })
  yield* ctx.agent.transform((editor) => {
    if (enabled()) editor.list().forEach((agent) => editor.update(agent.id, SubagentContract.askFirst))
  })
  const hide = (event: SessionHooks["context"]) =>
    Effect.sync(() => {
      if (enabled() && !event.tools.subagent) tools.forEach((tool) => delete event.tools[tool.name])
    })
  for (const name of ["context", "compaction", "generate"] as const) yield* ctx.session.hook(name, hide)
})

// It loads after the config's agents and the user's plugins, so that it sees the agents and tools of both.
export const Plugin = {
  id: "opencode.tool.subagent-control",
  effect: Effect.fn("SubagentControlTools.Plugin")(function* (ctx: Context) {
    const flags = yield* Flag.Service
    const reload = Effect.andThen(ctx.agent.reload(), ctx.tool.reload())
    const loaded = yield* ConfigEntryObserver.observe(yield* Config.Service, ctx.event, reload)
    // `watch` asks on every event, so the flags are resolved only when the config has changed.
    const resolve = Function.memoize(flags.resolve)
    yield* install(ctx, () => resolve(loaded.entries).subagent_tools.enabled)
  }),
}
