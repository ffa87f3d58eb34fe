export * as SubagentCheck from "./check.js"

import type { PermissionEvaluation } from "@opencode/plugin/effect/permission"
import type { Agent } from "@opencode/schema/agent"
import type { Session } from "@opencode/schema/session"
import type { SessionMessage } from "@opencode/schema/session-message"
import type { Tool } from "@opencode/schema/tool"
import { Cause, Effect } from "effect"
import { Host } from "../host/host.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentText } from "../text.js"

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
  if (_tag === "Permission.DeclinedError") return { output: "The user rejected it." }
  const lead = _tag === "Permission.CorrectedError" ? "The user rejected it" : "It could not be run"
  return { output: `${lead}: ${SubagentText.excerpt(String(message), 500)}` }
}

/** Makes the function that runs a check, as a call of opencode's own shell tool by the child. */
export const make = Effect.gen(function* () {
  const { tool, permission, agent: agents } = yield* Host.Location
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

  /**
   * Asks the user in place of the shell tool. Clients take a command from the stored call, and a check has none. An
   * editor then shows the ask's metadata, and the others its resources, which lack what joins or redirects the parts.
   */
  const ask = Effect.fnUntraced(function* (event: PermissionEvaluation, command: string) {
    const { sessionID, agent, action, resources } = event
    const source = event.source && { ...event.source, id: `${event.source.id}_ask` }
    const shown = [...resources]
    yield* during(source?.id ?? "", (own) =>
      Effect.sync(() => {
        own.effect = "ask"
        own.message = `The check of a subagent's work: ${command}`
        // It is added only now that the rules have been read, since they are written for the parts.
        if (action === "shell" && !shown.includes(command)) shown.unshift(command)
      }),
    )
    const metadata = { ...event.metadata, command }
    yield* permission.assert({ sessionID, agent, action, resources: shown, save: resources, metadata, source })
  })

  /** The parent wrote the command, so its rules count too. They are only read here, so that the user is asked once. */
  const alsoFor = Effect.fnUntraced(function* (
    { parentID, messageID }: Subject,
    id: string,
    command: string,
    event: PermissionEvaluation,
  ) {
    const theirs = { effect: event.effect }
    yield* during(id, (probe) =>
      Effect.sync(() => {
        theirs.effect = probe.effect
        probe.effect = "allow"
      }),
    )
    const { agent } = yield* Effect.orDie(host.session.get(parentID))
    const { action, resources } = event
    const allowed = yield* Effect.isSuccess(
      permission.assert({ action, resources, agent, sessionID: parentID, source: { type: "tool", messageID, id } }),
    )
    if (!allowed) event.effect = "deny"
    else if (event.effect === "allow") event.effect = theirs.effect
    if (event.effect !== "ask") return
    event.effect = "deny"
    yield* Effect.orDie(ask(event, command))
    event.effect = "allow"
  }, Effect.scoped)

  /** Has the rules evaluated once, without an ask. Unless that comes through the hook, the parent's would be skipped. */
  const seesRules = Effect.fnUntraced(function* (
    { sessionID, agent, messageID }: Subject,
    id: string,
    command: string,
  ) {
    yield* during(id, (trial) => Effect.sync(() => void (trial.effect = "allow")))
    const source = { type: "tool", messageID, id } as const
    yield* Effect.ignoreCause(permission.assert({ action: "shell", resources: [command], agent, sessionID, source }))
    return !host.lacks("rules")
  }, Effect.scoped)

  return Effect.fnUntraced(function* (subject: Subject, command: string) {
    const { sessionID, agent, messageID } = subject
    const shell = (yield* tool.list()).find(({ id }) => id === "shell")
    if (!shell) return { output: "opencode's shell tool is turned off." } satisfies Outcome
    if ((yield* hasNoShell(sessionID)) || (yield* hasNoShell(subject.parentID))) return DENIED
    const id = `check_${messageID}` as Tool.Context["id"]
    if (host.lacks("rules") && !(yield* seesRules(subject, `${id}_trial`, command)))
      return { output: "This opencode does not let the parent's permission rules be applied to it." } satisfies Outcome
    yield* during(id, (event) => alsoFor(subject, `${id}_parent`, command, event))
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
