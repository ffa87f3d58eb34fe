export * as StockChecks from "./checks.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import { Effect } from "effect"
import type { Event } from "#api/powers"
import { Subagent } from "#api/subagent"
import { ToolFailure } from "../../tool/failure.js"
import type { Host } from "../host.js"

// A later release may lack what this one has. A call is looked for at the start. A hook or an event is missed when its
// time has passed, since opencode takes a hook of any name. What needs it is off, and people are told.

/** It stands in for a call that registers something, or lists something. */
const NOTHING = () => Effect.succeed(Object.assign([], { data: [], events: { emit: () => Effect.void } }))

const NO_SUPERVISION = "Subagents are not supervised"
const NO_POLICY = "Stall alerts, limits and rescue are off"
const NO_CHECKS = "A subagent's check is not run"
const NO_TOOLS = "The tools for subagents are off"

/** Without one of these nothing can be supervised. */
const ESSENTIAL = [
  "event.subscribe",
  "tool.transform",
  "agent.list",
  ...["get", "set", "remove", "scan"].map((name) => `storage.${name}`),
  ...["get", "list", "context", "prompt", "synthetic", "interrupt", "wait"].map((name) => `session.${name}`),
]

/** What each other call is needed for. */
const OPTIONAL = [
  { calls: ["session.hook"], off: NO_POLICY },
  { calls: ["shell.hook"], off: "A cancel cannot end a background command" },
  { calls: ["permission.hook", "tool.list"], off: NO_CHECKS },
  { calls: ["permission.reply"], off: "An ask cannot be answered from the page or the command" },
  { calls: ["worktree.create", "worktree.remove", "session.move"], off: "A subagent cannot have a worktree" },
  { calls: ["rpc.register"], off: "The tree, the page and the command are off" },
  {
    calls: [
      "tool.hook",
      "permission.assert",
      "agent.transform",
      "model.list",
      ...["create", "remove", "update", "switchModel"].map((name) => `session.${name}`),
    ],
    off: NO_TOOLS,
  },
]

const STEP = "session.step.started"

/** Once all of `after` have happened, one of `due` must have. */
const EXPECTED = [
  { due: [STEP], after: ["execute.after"], off: NO_SUPERVISION },
  { due: ["context"], after: [STEP], off: NO_POLICY },
  { due: ["evaluate"], after: ["session.tool.progress"], off: NO_CHECKS },
  { due: ["execute.before"], after: ["session.tool.success"], off: NO_TOOLS },
  {
    due: ["http.response", "experimental.ws.receive"],
    after: ["a child's session.step.ended"],
    off: "A tool call that is being written counts as silence, and a crash loses it",
  },
  {
    due: ["experimental.idle"],
    after: ["session.step.ended", "session.execution.succeeded"],
    off: "No run is held open for its subagents, and no answer is checked",
  },
]

const absentFrom = (ctx: object) => (call: string) => {
  const [domain = "", name = ""] = call.split(".")
  return typeof Object(Object(ctx)[domain])[name] !== "function"
}

const problem = (missing: readonly string[], off: string): Subagent.Problem => ({
  key: missing.join(", "),
  message: `This opencode does not give plugins ${missing.join(", ")}. ${off}. Update opencode-supervise.`,
  refuses: false,
})

/** The context with a call that does nothing in the place of each that is missing, and what people are told of that. */
function complete(given: Context) {
  const parts = OPTIONAL.map((part) => ({ ...part, missing: part.calls.filter(absentFrom(given)) })).filter(
    ({ missing }) => missing.length > 0,
  )
  const ctx: Record<string, object> = { ...(given as object) }
  for (const call of parts.flatMap(({ missing }) => missing)) {
    const [domain = "", name = ""] = call.split(".")
    ctx[domain] = { ...ctx[domain], [name]: NOTHING }
  }
  // `subagent` is still wrapped, so that each run has one result.
  const transform: Context["tool"]["transform"] = (edit) =>
    given.tool.transform((editor) => edit({ ...editor, add: () => {} }))
  if (parts.some(({ off }) => off === NO_TOOLS)) ctx.tool = { ...ctx.tool, transform }
  return { ctx: ctx as unknown as Context, problems: parts.map(({ missing, off }) => problem(missing, off)) }
}

/** If it cannot, opencode's subagents are left as they are, and the RPC has nothing to give but the reason. */
export const canRun = Effect.fnUntraced(function* (ctx: Context) {
  const missing = ESSENTIAL.filter(absentFrom(ctx))
  if (missing.length === 0) return true
  const problems = [problem(missing, NO_SUPERVISION)]
  yield* Effect.logWarning(problems[0]?.message)
  const { snapshot, trees } = Subagent.Rpc.methods
  const tree = (rootSessionID: string): Subagent.Tree => ({ rootSessionID, state: "idle", active: 0, needsInput: [] })
  yield* complete(ctx)
    .ctx.rpc.register(
      { ...Subagent.Rpc, methods: { snapshot, trees } },
      {
        snapshot: ({ sessionID }) => Effect.succeed({ tree: tree(sessionID), sessions: [], problems }),
        trees: () => Effect.succeed({ trees: [], problems }),
      },
    )
    .pipe(Effect.ignore)
  return false
})

type Hook = (name: string, handler: (event: unknown) => unknown) => unknown

/** Keeps track of what this server has been seen to do. */
export function make() {
  /** The names of hooks, and the types of events. */
  const happened = new Set<string>()
  const tool = { blocks: true }

  const noting = <Domain extends { hook: unknown }>(domain: Domain): Domain => {
    const hook: Hook = (name, handler) => (domain.hook as Hook)(name, (event) => (happened.add(name), handler(event)))
    return { ...domain, hook }
  }

  /** Gives a location's context as the supervisor may use it, and the function that lists what it lacks. */
  const review = Effect.fnUntraced(function* (given: Context) {
    const { ctx, problems } = complete(given)
    for (const { message } of problems) yield* Effect.logWarning(message)
    yield* ctx.tool.transform((editor) =>
      editor.update("subagent", ({ input }) => void (tool.blocks = "background" in Object(Object(input).fields))),
    )
    // It is in this hook that agents are made to ask before they cancel or delete.
    const assert: Context["permission"]["assert"] = (input) =>
      happened.has("execute.before") || !input.action.startsWith("subagent_")
        ? ctx.permission.assert(input)
        : Effect.fail(new ToolFailure(problem(["execute.before"], NO_TOOLS)) as never)
    const missed = ({ due, after }: (typeof EXPECTED)[number]) =>
      after.every((name) => happened.has(name)) && !due.some((name) => happened.has(name))
    return {
      ctx: {
        ...ctx,
        session: noting(ctx.session),
        tool: noting(ctx.tool),
        permission: { ...noting(ctx.permission), assert },
      },
      problems: () =>
        problems.length > 0 ? problems : EXPECTED.filter(missed).map(({ due, off }) => problem(due, off)),
    }
  })

  const has: Partial<Record<Host.Power, () => boolean>> = {
    events: () => happened.has(STEP),
    rules: () => happened.has("evaluate"),
    foreground: () => tool.blocks,
  }
  const lacks: Host.Interface["lacks"] = (power) => !has[power]?.()

  function saw({ type, data }: Event, child: boolean): void {
    happened.add(type)
    if (child) happened.add(`a child's ${type}`)
    // This provider runs a program and sends no request, so its steps say nothing of the hooks on those.
    if (type === STEP && data.model.providerID === "claude-agent") happened.add("http.response")
  }

  return { saw, review, lacks }
}
