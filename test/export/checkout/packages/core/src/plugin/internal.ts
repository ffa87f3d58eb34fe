import type { Context } from "@opencode/plugin/effect/plugin"
import type { Effect, Scope } from "effect"
import type { Bus } from "../bus.js"
import type { Config } from "../config.js"
import type { Flag } from "../flag.js"
import type { Job } from "../job.js"

type Given = Bus.Service | Config.Service | Flag.Service | Job.Service | Scope.Scope
type BuiltIn = { id: string; effect: (ctx: Context) => Effect.Effect<void, never, Given> }

export const post = [] as const satisfies readonly BuiltIn[]
