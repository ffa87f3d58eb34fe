export * as ChangesFence from "./fence.js"

import path from "node:path"
import type { Context } from "@opencode/plugin/effect/plugin"
import { Effect } from "effect"
import { SubagentRules } from "../policy/rules.js"
import { SubagentText } from "../text.js"
import { ChangesContent } from "./content.js"
import { ChangesLog, type Worktree } from "./log.js"

/**
 * Keeps the file tools of a child in a worktree from changing the project itself. opencode takes a file there for an
 * outside one, which no rule with a relative path matches. So a read of it follows the rules for its copy too.
 */
export const install = (ctx: Context, worktreeOf: (sessionID: string) => Effect.Effect<Worktree | undefined>) =>
  ctx.permission.hook(
    "evaluate",
    Effect.fnUntraced(function* (event) {
      const { sessionID, agent, action } = event
      const outside = action === "edit" || action === "read" ? event.resources.filter(path.isAbsolute) : []
      const worktree = outside.length > 0 && (yield* worktreeOf(sessionID))
      if (!worktree) return
      const copies = (yield* Effect.promise(() => Promise.all(outside.map(ChangesContent.real)))).flatMap((file) => {
        const [inside] = ChangesLog.outside(worktree).flatMap((folder) => ChangesContent.within(folder, file) ?? [])
        return inside === undefined ? [] : path.join(worktree.directory, inside)
      })
      if (!copies[0]) return
      if (action === "edit") {
        event.effect = "deny"
        event.message = `Nothing was changed. You work in a copy of the folder that this file is in. Use ${SubagentText.json(copies[0])}.`
        return
      }
      const resources = copies.map((file) => path.relative(ctx.location.directory, file).replaceAll("\\", "/") || ".")
      const rules = yield* SubagentRules.verdict(ctx, { sessionID, agent, action, resources })
      event.effect = SubagentRules.stricter(event.effect, rules)
    }),
  )
