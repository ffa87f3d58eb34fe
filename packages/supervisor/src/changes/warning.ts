export * as ChangesWarning from "./warning.js"

import { Effect } from "effect"
import { Host } from "../host/host.js"
import { ChangesControl } from "./control.js"
import { ChangesMove } from "./move.js"

const named = (paths: unknown, words: string) =>
  Array.isArray(paths) && paths.length > 0 ? `${words}: ${ChangesMove.named(paths, Infinity)}` : undefined

/** An ask says so if allowing it may destroy work that its action does not suggest. */
export const register = Host.Location.use((ctx) =>
  ctx.permission.hook("evaluate", (event) =>
    Effect.sync(() => {
      const undoes = event.action === ChangesControl.ACTION
      const warning = undoes
        ? named(
            event.metadata?.shell,
            "These changed while its commands ran, perhaps by someone else, and are undone too",
          )
        : event.action === "subagent_remove" &&
          named(event.metadata?.worktrees, "These worktrees have changes that are not applied, and are deleted too")
      // No rule can agree for a person to undo what may be that person's own work.
      if (!warning || !(undoes || event.effect === "ask")) return
      event.effect = "ask"
      event.message = warning
      // Stock's web client shows only these. The rules have been applied to them by now.
      if (!event.resources.includes(warning)) (event.resources as string[]).push(warning)
    }),
  ),
)
