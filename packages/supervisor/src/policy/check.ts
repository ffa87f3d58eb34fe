export * as SubagentCheck from "./check.js"

import type { PermissionEvaluation } from "@opencode/plugin/effect/permission"
import type { Agent } from "@opencode/schema/agent"
import type { Session } from "@opencode/schema/session"
import type { SessionMessage } from "@opencode/schema/session-message"
import type { Tool } from "@opencode/schema/tool"
import { Cause, Effect } from "effect"
import { Changes } from "../changes/changes.js"
import { ChangesContent } from "../changes/content.js"
import { ChangesLog } from "../changes/log.js"
import { Host } from "../host/host.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentText } from "../text.js"
import { SubagentRules } from "./rules.js"

/** In milliseconds. */
export const TIMEOUT = 600_000
/** In characters. A test runner prints its verdict last. */
const OUTPUT = 4_000

export interface Outcome {
  /** Absent if the command did not run to an end. `output` then says why. */
  readonly passed?: boolean
  readonly output: string
}

export interface Subject {
  readonly sessionID: Session.ID
  readonly parentID: Session.ID
  readonly agent: Agent.ID
  readonly messageID: SessionMessage.ID
}

const DENIED: Outcome = { output: "A permission rule of the subagent or its parent denies it." }

const OUTSIDE: Outcome = {
  output: "It names the project's own folder, but the work is in a worktree. Give a check with relative paths.",
}

const LEFT: Outcome = { output: "The subagent has left its worktree, so the check would test other files." }

/** The end of a text after which a folder's path would only be the rest of a longer one. A flag such as `-C` is none. */
const IN_A_PATH = /(?<!(^|\s)-[A-Za-z]|:\/\/|:-)(?<=[\w.~/-])$/

/** Whether a command has this folder in it, and not only a longer path or name that has its letters. */
const names = (command: string, folder: string) =>
  command
    .split(folder)
    .some((after, index, all) => index > 0 && !IN_A_PATH.test(all[index - 1] ?? "") && !/^[\w.-]/.test(after))

function judge({ metadata, content }: Tool.Result): Outcome {
  const parts = typeof content === "string" ? [content] : (content ?? []).map((part) => Object(part).text ?? "")
  const output = SubagentText.tail(parts.join("\n").trim(), OUTPUT)
  return metadata?.status === "running"
    ? { output: "The user moved it to the background." }
    : { passed: metadata?.exit === 0 && !metadata.timeout, output }
}

function refusal(cause: Cause.Cause<unknown>): Outcome {
  const error = Object(Cause.squash(cause))
  const { _tag, message } = Object(error.error ?? error)
  if (_tag === "Permission.BlockedError") return DENIED
  // opencode rejects the open asks of a location that it closes, with the same error and the same event.
  if (_tag === "Permission.DeclinedError") return { output: "The user rejected it, or a reload closed its prompt." }
  const lead = _tag === "Permission.CorrectedError" ? "The user rejected it" : "It could not be run"
  return { output: `${lead}: ${SubagentText.excerpt(String(message), 500)}` }
}

/** Makes the function that runs a check, as a call of opencode's own shell tool by the child. */
export const make = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const { tool, permission, agent: agents } = ctx
  const changes = yield* Changes.Service
  const host = yield* Host.Service
  const registry = yield* RunRegistry.Service
  /** What is to be done when the rules are evaluated for the call with this ID. */
  const pending = new Map<string, (event: PermissionEvaluation) => Effect.Effect<void>>()

  yield* permission.hook("evaluate", (event) => pending.get(event.source?.id ?? "")?.(event) ?? Effect.void)

  /** opencode then hides its shell tool. The tool itself would run a line such as `cd . > file` unasked. */
  const hasNoShell = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const session = yield* SubagentRetry.persist(host.session.get(sessionID))
    const { data } = yield* agents.list()
    const agent = session.agent === undefined ? data[0] : data.find(({ id }) => id === session.agent)
    const rules = [...(agent?.permissions ?? []), ...(session.permissions ?? [])]
    const last = rules.findLast(({ action }) => action === "shell" || action === "*")
    return last?.resource === "*" && last.effect === "deny"
  }, Effect.orDie)

  const during = (id: string, handler: (event: PermissionEvaluation) => Effect.Effect<void>) =>
    Effect.acquireRelease(
      Effect.sync(() => pending.set(id, handler)),
      () => Effect.sync(() => pending.delete(id)),
    )

  /** The parent wrote the command, so its rules count too. */
  const verdict = Effect.fnUntraced(function* (subject: Subject, { action, resources }: PermissionEvaluation) {
    const of = (sessionID: Session.ID, agent?: Agent.ID) =>
      SubagentRules.verdict(ctx, { sessionID, agent, action, resources })
    return SubagentRules.stricter(yield* of(subject.sessionID, subject.agent), yield* of(subject.parentID))
  })

  /**
   * Asks the user in place of the shell tool. Clients take a command from the stored call, and a check has none. An
   * editor then shows the ask's metadata, and the others its resources, which lack what joins or redirects the parts.
   */
  const ask = Effect.fnUntraced(function* (subject: Subject, event: PermissionEvaluation, command: string) {
    const { sessionID, agent, action, resources } = event
    const source = event.source && { ...event.source, id: `${event.source.id}_ask` }
    const shown = [...resources]
    const seen = { before: false }
    yield* during(source?.id ?? "", (own) =>
      // opencode asks this again after each "Allow always" for another request.
      Effect.map(verdict(subject, event), (effect) => {
        own.effect = seen.before ? effect : "ask"
        seen.before = true
        own.message = `The check of a subagent's work: ${command}`
        // It is added only now that the rules have been read, since they are written for the parts.
        if (action === "shell" && !shown.includes(command)) shown.unshift(command)
      }),
    )
    const metadata = { ...event.metadata, command }
    yield* permission.assert({ sessionID, agent, action, resources: shown, save: resources, metadata, source })
  })

  /** The user is asked once for both. */
  const permit = Effect.fnUntraced(function* (subject: Subject, command: string, event: PermissionEvaluation) {
    event.effect = SubagentRules.stricter(event.effect, yield* verdict(subject, event))
    if (event.effect !== "ask") return
    event.effect = "deny"
    yield* Effect.orDie(ask(subject, event, command))
    event.effect = "allow"
  }, Effect.scoped)

  /** Has the rules evaluated once. Unless that comes through the hook, the parent's would be skipped. */
  const seesRules = ({ sessionID, agent }: Subject, command: string) =>
    Effect.map(
      Effect.ignoreCause(SubagentRules.verdict(ctx, { action: "shell", resources: [command], agent, sessionID })),
      () => !host.lacks("rules"),
    )

  return Effect.fnUntraced(function* (subject: Subject, command: string) {
    const { sessionID, agent, messageID } = subject
    const shell = (yield* tool.list()).find(({ id }) => id === "shell")
    if (!shell) return { output: "opencode's shell tool is turned off." } satisfies Outcome
    if ((yield* hasNoShell(sessionID)) || (yield* hasNoShell(subject.parentID))) return DENIED
    const worktree = yield* SubagentRetry.persist(changes.worktreeOf(sessionID))
    if (worktree && ChangesContent.within(worktree.directory, ctx.location.directory) === undefined) return LEFT
    if (
      worktree &&
      ChangesLog.outside(worktree).some((folder) => names(command.replaceAll(worktree.directory, "."), folder))
    )
      return OUTSIDE
    const id = `check_${messageID}` as Tool.Context["id"]
    if (host.lacks("rules") && !(yield* seesRules(subject, command)))
      return { output: "This opencode does not let the parent's permission rules be applied to it." } satisfies Outcome
    yield* during(id, (event) => permit(subject, command, event))
    registry.feed(sessionID, { type: "call-started", id, name: "check" })
    registry.feed(sessionID, { type: "call-ran", id, sent: { command } })
    const context = { sessionID, agent, messageID, id, progress: () => Effect.void }
    const outcome: Outcome = yield* Effect.matchCause(shell.execute({ command, timeout: TIMEOUT }, context), {
      onSuccess: judge,
      onFailure: refusal,
    })
    registry.feed(sessionID, { type: "call-ended", id, failed: () => false, returned: false })
    return outcome
  }, Effect.scoped)
})
