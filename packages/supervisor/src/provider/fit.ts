export * as SubagentFit from "./fit.js"

import { Effect } from "effect"
import { Host } from "../host/host.js"
import { SubagentStreamingSetting } from "../policy/streaming-setting.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentFamily } from "../store/family.js"
import { SubagentAffinity } from "./affinity.js"
import { SubagentRawInput } from "./raw-input.js"
import { SubagentRoute } from "./route.js"
import { SubagentToolStreaming } from "./tool-streaming.js"

/** Fits each model request of a subagent to its provider. A root's requests pass through untouched. */
export const register = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const family = yield* SubagentFamily.Service
  const registry = yield* RunRegistry.Service
  /** By endpoint and model. */
  const experiences = new Map<string, SubagentToolStreaming.Experience>()

  yield* ctx.session.hook(
    "experimental.request",
    Effect.fnUntraced(function* ({ session, model, request }) {
      if (!session.parentID) return
      SubagentAffinity.replace(request, session.parentID, yield* SubagentAffinity.of(family.read, session))
      const { id, route } = request.model
      if (SubagentStreamingSetting.resolve(yield* ctx.config.entries(), model, id)) {
        const key = `${route.endpoint.baseURL} ${route.id} ${id}`
        const experience = experiences.get(key) ?? { refusesUntil: 0 }
        experiences.set(key, experience)
        const attempt = registry.get(session.id)?.run?.retry?.attempt ?? 1
        SubagentRoute.amend(request, SubagentToolStreaming.ask(experience, attempt))
      }
      SubagentRoute.amend(request, SubagentRawInput.accept)
    }),
  )
})
