export * as StockChecks from "./checks.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import { Effect } from "effect"
import { Subagent } from "#api/subagent"

// A later release may lack a call that this one has. Each is looked for at the start, and what needs it is turned off.

const NOTHING = () => Effect.succeed({ dispose: Effect.void, events: { emit: () => Effect.void } })

/** Without one of these nothing can be supervised. */
const ESSENTIAL = [
  "event.subscribe",
  ...["get", "set", "remove", "scan"].map((name) => `storage.${name}`),
  ...["get", "list", "context", "prompt", "synthetic", "interrupt", "wait"].map((name) => `session.${name}`),
]

/** What each other call is needed for, and the calls that must not be used without it. */
const OPTIONAL: ReadonlyArray<{
  readonly calls: readonly string[]
  readonly off: string
  readonly with?: readonly string[]
}> = [
  { calls: ["session.hook"], off: "Stall alerts, limits and rescue are off" },
  { calls: ["shell.hook"], off: "A cancel cannot end a background command" },
  { calls: ["rpc.register"], off: "The tree, the page and the command are off" },
  {
    calls: [
      "tool.transform",
      "tool.hook",
      "permission.assert",
      "agent.list",
      "agent.transform",
      "model.list",
      "session.create",
      "session.remove",
      "session.update",
      "session.switchModel",
    ],
    off: "The tools for subagents are off",
    with: ["tool.transform", "tool.hook"],
  },
]

const lacks = (ctx: object) => (call: string) => {
  const [domain = "", name = ""] = call.split(".")
  return typeof Object(Object(ctx)[domain])[name] !== "function"
}

const problem = (missing: readonly string[], off: string): Subagent.Problem => ({
  key: missing.join(", "),
  message: `This opencode does not give plugins ${missing.join(", ")}. ${off}. Update opencode-supervise.`,
  refuses: false,
})

/** The context with a call that does nothing in the place of each that is missing, and what people are told of that. */
export function review(given: Context): { ctx: Context; problems: Subagent.Problem[] } {
  const parts = OPTIONAL.map((part) => ({ ...part, missing: part.calls.filter(lacks(given)) })).filter(
    ({ missing }) => missing.length > 0,
  )
  const ctx: Record<string, object> = { ...(given as object) }
  for (const [domain = "", name = ""] of parts
    .flatMap((part) => [...part.missing, ...(part.with ?? [])])
    .map((call) => call.split(".")))
    ctx[domain] = { ...ctx[domain], [name]: NOTHING }
  return { ctx: ctx as unknown as Context, problems: parts.map(({ missing, off }) => problem(missing, off)) }
}

/** If it cannot, opencode's subagents are left as they are, and the RPC has nothing to give but the reason. */
export const canRun = Effect.fnUntraced(function* (ctx: Context) {
  const missing = ESSENTIAL.filter(lacks(ctx))
  if (missing.length === 0) return true
  const problems = [problem(missing, "Subagents are not supervised")]
  yield* Effect.logWarning(problems[0]?.message)
  const { snapshot, trees } = Subagent.Rpc.methods
  const tree = (rootSessionID: string): Subagent.Tree => ({ rootSessionID, state: "idle", active: 0, needsInput: [] })
  yield* review(ctx)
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
