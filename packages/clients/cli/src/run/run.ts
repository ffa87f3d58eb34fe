import type { OpenCodeClient, SessionMessageAssistantTool } from "@opencode/client/promise"
import type { Subagent } from "#api/subagent"
import { clip } from "#view/clip"
import { descendants } from "#view/family"
import { context, type Context } from "../context"
import { follow, type Change } from "../follow"
import { explain, json, remark } from "../output"
import { changeLine, changes, warner } from "../status"
import { answering, type Note } from "./asks"
import { ending, type Seen } from "./ending"
import { report } from "./report"
import { span } from "./span"

const SUBAGENT_FAILED = 3
const SIGNALS = ["SIGINT", "SIGTERM"] as const

/** What `opencode run` gives the function that prompts a session and prints its run. */
export interface Input {
  readonly client: OpenCodeClient
  readonly sessionID: string
  readonly location: { readonly directory: string }
  readonly format: string
  readonly renderTool: (call: SessionMessageAssistantTool) => Promise<void>
}

type Prompt = (input: Input) => Promise<void>

/** `wait` is true for `--wait`, and false for `--no-wait`. */
type Options = Pick<Context, "command" | "owned"> & { readonly wait: boolean | undefined }

/** opencode ticks off a call that has returned, though the subagent that it launched has only begun. */
function asLaunch(call: SessionMessageAssistantTool): SessionMessageAssistantTool {
  const { name, state } = call
  if (name !== "subagent" || state.status !== "completed" || state.metadata?.status !== "running") return call
  return { ...call, state: { status: "running", input: state.input, metadata: state.metadata } }
}

/** Gives the function that prints a subagent's changes. Only `--wait` adds to the JSON on stdout. */
function progress({ format, sessionID }: Input, { wait }: Options, before: Subagent.Snapshot) {
  const changed = changes(before.sessions)
  return (subagent: Subagent.Status): void => {
    if (wait === false || !changed(subagent)) return
    if (format !== "json") return remark(changeLine(subagent))
    if (wait) process.stdout.write(`${json({ type: "subagent", timestamp: Date.now(), sessionID, subagent })}\n`)
  }
}

async function track(stream: AsyncIterable<Change>, seen: Seen, print: (status: Subagent.Status) => void) {
  for await (const { rootSessionID, status, summary, deleted } of stream) {
    if (deleted) seen.sessions.delete(deleted)
    if (rootSessionID !== seen.tree.rootSessionID) continue
    seen.tree = summary ?? seen.tree
    if (!status) continue
    seen.sessions.set(status.sessionID, status)
    print(status)
  }
}

async function supervised(prompt: Prompt, input: Input, options: Options, closed: AbortController) {
  const { client, sessionID } = input
  const made = context({ ...options, client, directory: input.location.directory })
  const snapshot = () => made.rpc.snapshot({ sessionID }, made.here)
  const stream = await follow(made, closed.signal)
  // A stock server has no snapshot, and only `--wait` cannot do without one.
  const before = await snapshot().catch((error) => (options.wait ? Promise.reject(error) : undefined))
  if (!before) {
    closed.abort()
    return prompt(input)
  }
  const warn = warner()
  warn(before)

  const seen: Seen = { tree: before.tree, sessions: new Map(before.sessions.map((each) => [each.sessionID, each])) }
  const print = progress(input, options, before)
  // A usage limit may last for hours, and a script cannot wait for those.
  const hurry = ({ resumesAt, state }: Subagent.Status) => {
    if (resumesAt && state !== "idle" && options.wait !== false)
      made.rpc.unattended({ sessionID }, made.here).catch(() => {})
  }
  descendants(before.sessions, sessionID).forEach(hurry)
  const tracking = track(stream, seen, (status) => {
    hurry(status)
    print(status)
  })
  // If the prompt fails early, nothing awaits this promise, and its rejection would go unhandled.
  tracking.catch(() => {})

  const notes = new Map<string, Set<string>>()
  const note: Note = (id, line) => void notes.set(id, new Set(notes.get(id)).add(clip(line, 200)))
  const stopped = new Set<string>()
  const finish = (sessions: readonly Subagent.Status[]) => {
    if (closed.signal.aborted) return
    closed.abort()
    const after = descendants(sessions, sessionID)
    const { lines, failure } = report({ ...options, sessionID, before: before.sessions, after, notes, stopped })
    if (lines.length > 0) remark(lines.join("\n"))
    if (failure && options.wait) process.exitCode ||= SUBAGENT_FAILED
  }
  // opencode exits on these signals, which leaves no time to ask the server anything.
  const interrupted = () => finish([...seen.sessions.values()])
  for (const signal of SIGNALS) process.prependOnceListener(signal, interrupted)
  closed.signal.addEventListener("abort", () => SIGNALS.forEach((signal) => process.off(signal, interrupted)))

  const watch = { client, sessionID, wait: options.wait, seen, snapshot, note, stopped, signal: closed.signal }
  const asking = answering(client, async () => descendants((await snapshot()).sessions, sessionID), note)
  const spanned = span(asking, sessionID, (idle) => Promise.race([ending(watch, idle), tracking]))
  // A signal ends a private server, and the connection that is lost with it is no error.
  await prompt({ ...input, client: spanned }).catch((error) => closed.signal.aborted || Promise.reject(error))
  if (closed.signal.aborted) return

  const after = await snapshot().catch(() => ({ sessions: [...seen.sessions.values()], problems: [] }))
  after.sessions.forEach(print)
  warn(after)
  finish(after.sessions)
}

/** Has `opencode run` end with its tree, and list the subagents that did not succeed. */
export async function run(prompt: Prompt, input: Input, options: Options) {
  const closed = new AbortController()
  await supervised(prompt, { ...input, renderTool: (call) => input.renderTool(asLaunch(call)) }, options, closed)
    .catch((error) => Promise.reject(error?.type ? new Error(explain(error, options.command)) : error))
    .finally(() => closed.abort())
}
