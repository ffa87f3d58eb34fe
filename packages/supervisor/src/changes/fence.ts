export * as ChangesFence from "./fence.js"

import path from "node:path"
import type { Context } from "@opencode/plugin/effect/plugin"
import { Effect } from "effect"
import { SubagentRules } from "../policy/rules.js"
import { SubagentText } from "../text.js"
import { ChangesContent } from "./content.js"
import { ChangesLog, type Worktree } from "./log.js"

/**
 * Keeps the file tools of a child in a worktree from changing the project itself, or what a link leads to. opencode takes a file there for an
 * outside one, which no rule with a relative path matches. So a read of it follows the rules for its copy too.
 */
export const install = (ctx: Context, worktreeOf: (sessionID: string) => Effect.Effect<Worktree | undefined>) =>
  ctx.permission.hook(
    "evaluate",
    Effect.fnUntraced(function* (event) {
      const { sessionID, agent, action } = event
      const wanted = action === "edit" || (action === "read" && event.resources.some(path.isAbsolute))
      const worktree = wanted && (yield* worktreeOf(sessionID))
      if (!worktree) return
      const copies: string[] = []
      for (const resource of event.resources) {
        const file = yield* Effect.promise(() => ChangesContent.real(path.resolve(ctx.location.directory, resource)))
        if (
          ChangesContent.within(yield* Effect.promise(() => ChangesContent.real(worktree.directory)), file) !==
          undefined
        )
          continue
        const [inside] = ChangesLog.outside(worktree).flatMap((folder) => ChangesContent.within(folder, file) ?? [])
        const copy = inside === undefined ? undefined : path.join(worktree.directory, inside)
        if (copy) copies.push(copy)
        if (action !== "edit" || (!copy && path.isAbsolute(resource))) continue
        const way =
          copy && path.isAbsolute(resource) ? `Use ${SubagentText.json(copy)}.` : "Describe the change in your answer."
        event.effect = "deny"
        event.message = `Nothing was changed. You work in a copy of the project, and that path leads out of it. ${way}`
        return
      }
      if (copies.length === 0) return
      const resources = copies.map((file) => path.relative(ctx.location.directory, file).replaceAll("\\", "/") || ".")
      const rules = yield* SubagentRules.verdict(ctx, { sessionID, agent, action, resources })
      event.effect = SubagentRules.stricter(event.effect, rules)
    }),
  )
