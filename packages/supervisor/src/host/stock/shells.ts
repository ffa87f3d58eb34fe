export * as StockShells from "./shells.js"

import { createHash } from "node:crypto"
import type { Context } from "@opencode/plugin/effect/plugin"
import type { Session } from "@opencode/schema/session"
import type { SessionMessage } from "@opencode/schema/session-message"
import type { Shell } from "@opencode/schema/shell"
import { Effect } from "effect"
import type { Hooks } from "#api/hooks"
import type { Event, Jobs, Sessions, Shells } from "#api/powers"
import { SubagentProcess } from "../../store/process.js"
import { poll } from "./poll.js"

// Stock tells a plugin of its shells, but not of their processes. On Linux their environment gives those away.
const MARK = "OPENCODE_COMMAND_HASH"
const TRIES_FOR_REPORT = 400
const TRIES_FOR_WAKE = 40

const hash = (command: string) => createHash("sha256").update(command).digest("hex").slice(0, 16)

const groupsWith = (variable: string) =>
  Effect.map(SubagentProcess.marked(new Set([variable])), (all) => new Set(all.map(({ group }) => group)))

export function make(hooks: Hooks.Interface, runs: (sessionID: string) => boolean, interrupt: Sessions["interrupt"]) {
  const running = new Map<string, { readonly info: Shell.Info; readonly directory?: string }>()
  /** The shells in the background that have yet to report, with their sessions. */
  const reports = new Map<string, Session.ID>()

  /** Says whether it found anything to end. */
  const remove = Effect.fnUntraced(function* (id: string) {
    const { info } = running.get(id) ?? {}
    if (!info) return false
    const ofSession = yield* groupsWith(`OPENCODE_SESSION_ID=${info.metadata.sessionID}`)
    const both = ofSession.intersection(yield* groupsWith(`${MARK}=${hash(info.command)}`))
    const groups = yield* Effect.filter(both, (pid) =>
      Effect.map(SubagentProcess.parentOf(pid), (parent) => parent === process.pid),
    )
    for (const pid of groups) yield* SubagentProcess.endGroup({ pid, since: info.time.started })
    return groups.length > 0
  })

  function see(event: Event): Effect.Effect<void> | undefined {
    switch (event.type) {
      case "shell.created":
        return void running.set(event.data.info.id, { info: event.data.info, directory: event.location?.directory })
      case "shell.exited":
      case "shell.deleted":
        return void running.delete(event.data.id)
      case "session.tool.success": {
        const { sessionID, metadata } = event.data
        const { id, command } = (metadata?.status === "running" && running.get(String(metadata.shellID))?.info) || {}
        if (!id || command === undefined) return
        reports.set(id, sessionID)
        const noticeID = id as string as SessionMessage.ID
        return hooks.trigger("job.background", {
          id,
          noticeID,
          sessionID,
          type: "shell",
          title: command,
          running: true,
        })
      }
      case "session.inbox.enqueued": {
        const { sessionID, item } = event.data
        const id = item.type === "synthetic" ? (item.payload.metadata?.shellID as SessionMessage.ID) : undefined
        return id && reports.delete(id) ? hooks.trigger("synthetic", { id, sessionID, text: "" }) : undefined
      }
    }
  }

  const jobs: Jobs = {
    // Its report cannot be held back, and wakes its session. So that run is ended too.
    cancel: Effect.fnUntraced(function* ({ id }) {
      const sessionID = reports.get(id)
      if (!(yield* remove(id)) || !sessionID) return
      yield* poll(() => !reports.has(id) || undefined, TRIES_FOR_REPORT)
      yield* poll(() => runs(sessionID) || undefined, TRIES_FOR_WAKE)
      yield* interrupt(sessionID)
    }),
    stored: Effect.succeed([]),
    discard: () => Effect.void,
  }

  const of = (ctx: Context) =>
    Effect.as(
      ctx.shell.hook("create.before", (shell) => Effect.sync(() => void (shell.env[MARK] = hash(shell.command)))),
      {
        list: () =>
          Effect.sync(() =>
            [...running.values()]
              .filter(({ directory }) => directory === ctx.location.directory)
              .map(({ info }) => info),
          ),
        get: () => Effect.fail(new Error("Stock opencode does not say which process a shell is")),
        remove,
      } satisfies Shells,
    )

  return { see, jobs, of }
}
