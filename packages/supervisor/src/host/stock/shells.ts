export * as StockShells from "./shells.js"

import { createHash } from "node:crypto"
import type { Context } from "@opencode/plugin/effect/plugin"
import type { SessionMessage } from "@opencode/schema/session-message"
import type { Shell } from "@opencode/schema/shell"
import { Deferred, Effect } from "effect"
import type { Hooks } from "#api/hooks"
import type { Event, Jobs, Shells } from "#api/powers"
import { SubagentProcess } from "../../store/process.js"

// Stock tells a plugin of its shells, but not of their processes. On Linux their environment gives those away.
const MARK = "OPENCODE_COMMAND_HASH"
const REPORTS_WITHIN = "1 second"

const hash = (command: string) => createHash("sha256").update(command).digest("hex").slice(0, 16)

export function make(hooks: Hooks.Interface) {
  const running = new Map<string, { readonly info: Shell.Info; readonly directory?: string }>()
  const reports = new Map<string, Deferred.Deferred<void>>()

  const remove = Effect.fnUntraced(function* (id: string) {
    const { info } = running.get(id) ?? {}
    if (!info) return
    const ofSession = yield* SubagentProcess.marked(new Set([`OPENCODE_SESSION_ID=${info.metadata.sessionID}`]))
    const ofCommand = new Set(
      (yield* SubagentProcess.marked(new Set([`${MARK}=${hash(info.command)}`]))).map(({ group }) => group),
    )
    for (const { group } of ofSession)
      if (ofCommand.has(group) && (yield* SubagentProcess.parentOf(group)) === process.pid)
        yield* SubagentProcess.endGroup({ pid: group, since: info.time.started })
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
        reports.set(id, Deferred.makeUnsafe())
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
        const report = id && reports.get(id)
        if (!report) return
        reports.delete(id)
        return Effect.andThen(
          hooks.trigger("synthetic", { id, sessionID, text: "" }),
          Effect.asVoid(Deferred.succeed(report, undefined)),
        )
      }
    }
  }

  const jobs: Jobs = {
    // Its report cannot be held back, and wakes its session. The stop that waits here then ends that run too.
    cancel: Effect.fnUntraced(function* ({ id }) {
      const report = reports.get(id)
      yield* remove(id)
      if (report) yield* Effect.timeoutOption(Deferred.await(report), REPORTS_WITHIN)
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
