import { endpoints, modelOn, type Endpoint } from "./protocols"
import type { Json } from "./wire"

export type Config = Record<string, Json>

/** The scripted model and nothing else: the built-in providers would probe local ports and cloud endpoints. */
export const isolated = (origin: string, protocol: Endpoint = "chat"): Config => ({
  plugins: ["-opencode.provider.*", "-opencode.websearch.*", "-opencode.wellknown"],
  model: modelOn(protocol),
  providers: Object.fromEntries(
    Object.values(endpoints).map(({ provider }) => [
      provider.id,
      {
        package: provider.package,
        settings: { baseURL: origin + provider.base, apiKey: "none" },
        models: { [provider.model]: {} },
      },
    ]),
  ),
})

/** Lets children of the agent `manager` have children of their own, which `general` may not. */
export const nesting: Config = {
  experimental: { subagent_depth: 4 },
  agents: { manager: { mode: "subagent", description: "Delegates to subagents of its own" } },
}

/** Shortens the stall time-out, and changes nothing else. */
export const rescueAfter = (duration: string): Config => ({ experimental: { subagent_stall_timeout: duration } })

/** Shortens the stall time-out and turns rescue off, so that a silence is reported at once and lasts. */
export const stallAfter = (duration: string | false): Config => ({
  experimental: { subagent_stall_timeout: duration, subagent_supervision: { rescue: false } },
})

/** Has each run end with its turn, for a test whose subject is an idle parent. */
export const unheld: Config = { experimental: { subagent_supervision: { hold_parent: false } } }

export const alertAt = (alerts: Config): Config => ({ experimental: { subagent_supervision: { alerts } } })

/** Has each output token of the chat model cost a cent, and nothing else cost anything. */
export const centPerToken: Config = {
  providers: {
    [endpoints.chat.provider.id]: {
      models: { [endpoints.chat.provider.model]: { cost: { input: 0, output: 10_000 } } },
    },
  },
}

export const rules = (effect: "allow" | "ask" | "deny", ...actions: string[]): Config => ({
  permissions: actions.map((action) => ({ action, resource: "*", effect })),
})

/** A plugin that replaces opencode's back-off of 2, 4, 8... seconds by the delay that `Step.fail` names, or by none. */
export const quickRetries = `export default {
  id: "lab.retry",
  async setup(ctx) {
    await ctx.session.hook("retry", (event) => {
      if (event.decision.retry) event.decision.delay = Math.min(event.decision.delay, Number(/retry after (\\d+) ms/.exec(event.error.message)?.[1] ?? 0))
    })
  },
}`

/** Merges objects deeply and joins arrays, so that an added plugin cannot undo the isolation. */
export const merge = (...configs: Config[]): Config => configs.reduce(combine, {})

function combine(base: Json, extra: Json): Json {
  if (Array.isArray(base) && Array.isArray(extra)) return [...base, ...extra]
  if (!isObject(base) || !isObject(extra)) return extra
  return { ...base, ...Object.fromEntries(Object.keys(extra).map((key) => [key, combine(base[key], extra[key])])) }
}

const isObject = (value: unknown) => typeof value === "object" && value !== null && !Array.isArray(value)
