import type { OpenCodeClient } from "@opencode/client/promise"
import type { Subagent } from "#api/subagent"
import { isLive } from "#view/family"
import { count } from "#view/text"
import { context, type Context } from "../context"
import { follow, hasEnded } from "../follow"
import { explain, json, remark } from "../output"
import { changeLine, changes, warner } from "../status"
import { span, type Span } from "./span"

const SUBAGENT_FAILED = 3

/** What `opencode run` gives the function that prompts a session and prints its run. */
export interface Input {
  readonly client: OpenCodeClient
  readonly sessionID: string
  readonly location: { readonly directory: string }
  readonly format: string
  readonly outlast?: Span["outlast"]
}

type Prompt = (input: Input) => Promise<void>

/** Those whose last run failed or hit a limit, unless a fork of theirs, or of that fork, succeeded. */
function unmended(sessions: readonly Subagent.Status[]): Subagent.Status[] {
  const forks = Map.groupBy(sessions, (status) => status.forkedFrom)
  const takenOver = ({ sessionID }: Subagent.Status): boolean =>
    (forks.get(sessionID) ?? []).some((fork) => fork.outcome === "succeeded" || takenOver(fork))
  return sessions.filter((each) => (each.outcome === "failed" || each.ending?.reason === "limit") && !takenOver(each))
}

function leftBehind({ owned, command }: Context, { tree, sessions }: Subagent.Snapshot) {
  const live = sessions.filter(isLive)
  if (live.length === 0) return
  const fate = owned ? "That work is cut off, as the private server ends." : "That work goes on in the server."
  remark(`Warning: this run leaves ${count(live.length, "subagent")} unfinished. ${fate} --wait waits for it.`)
  remark(`To see it, run: ${command} subagent list ${tree.rootSessionID}`)
}

async function plain(prompt: Prompt, input: Input, context: Context) {
  await prompt(input)
  // A stock server has no snapshot, which must not fail the run.
  const snapshot = await context.rpc.snapshot({ sessionID: input.sessionID }, context.here).catch(() => undefined)
  if (!snapshot) return
  warner()(snapshot)
  leftBehind(context, snapshot)
}

async function waiting(prompt: Prompt, input: Input, context: Context, closed: AbortController) {
  const { sessionID } = input
  const warn = warner()
  const snapshot = () => context.rpc.snapshot({ sessionID }, context.here)
  const stream = await follow(context, closed.signal)
  const before = await snapshot()
  warn(before)

  const changed = changes(before.sessions)
  const report = (subagent: Subagent.Status) => {
    if (!changed(subagent)) return
    if (input.format !== "json") return remark(changeLine(subagent))
    process.stdout.write(`${json({ type: "subagent", timestamp: Date.now(), sessionID, subagent })}\n`)
  }
  const root = { idle: false }
  const ended = Promise.withResolvers<void>()
  const check = async () => void (root.idle && hasEnded(await snapshot()) && ended.resolve())
  const following = (async () => {
    // Only a tree that is idle can have ended, which saves a snapshot for each change of a large one.
    const tree = { state: before.tree.state }
    for await (const { rootSessionID, status, summary } of stream) {
      if (rootSessionID !== before.tree.rootSessionID) continue
      if (status) report(status)
      tree.state = summary?.state ?? tree.state
      if (tree.state === "idle") await check()
    }
  })()
  following.then(ended.resolve, ended.reject)
  // If the prompt fails before it calls `end`, nothing awaits this promise, and its rejection would go unhandled.
  ended.promise.catch(() => {})

  const end = () => {
    root.idle = true
    return check().then(() => ended.promise)
  }
  await prompt({ ...input, ...span(input.client, sessionID, end) })
  closed.abort()

  const after = await snapshot()
  after.sessions.forEach(report)
  warn(after)
  // With `--continue`, the tree also has the failures of earlier runs.
  const old = new Map(before.sessions.map((status) => [status.sessionID, status.lastActivity]))
  const failed = unmended(after.sessions).filter((status) => old.get(status.sessionID) !== status.lastActivity)
  if (failed.length === 0 || process.exitCode) return
  remark(
    [`${count(failed.length, "subagent")} did not finish, and no fork took over:`, ...failed.map(changeLine)].join(
      "\n",
    ),
  )
  process.exitCode = SUBAGENT_FAILED
}

/** Has `opencode run` wait for its whole tree, or else say what it leaves behind. */
export async function run(prompt: Prompt, input: Input, options: { wait: boolean; owned: boolean; command: string }) {
  const made = context({ ...options, client: input.client, directory: input.location.directory })
  if (!options.wait) return plain(prompt, input, made)
  const closed = new AbortController()
  // On Ctrl+C opencode interrupts the root and exits, which leaves no time to ask the server anything.
  const stop = () => {
    closed.abort()
    const list = `${options.command} subagent list ${input.sessionID}`
    if (!options.owned) remark(`Any background subagents go on in the server. To see them, run: ${list}`)
  }
  process.prependOnceListener("SIGINT", stop)
  await waiting(prompt, input, made, closed)
    .catch((error) => Promise.reject(error?.type ? new Error(explain(error, options.command)) : error))
    .finally(() => {
      process.off("SIGINT", stop)
      closed.abort()
    })
}
