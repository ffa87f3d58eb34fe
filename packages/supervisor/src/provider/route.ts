export * as SubagentRoute from "./route.js"

import type { LLMRequest } from "@opencode/ai"
import type { AnyRoute } from "@opencode/ai/route"

/** Gives the parts of a route that are to work differently. They can call the route as it was. */
export type Amendment = (route: AnyRoute) => Partial<AnyRoute>

/**
 * Changes how a request that was just made is sent and read. The plugins have had their say by then, as on its
 * endpoint, and it is not yet signed.
 */
export function amend(request: LLMRequest, amendment: Amendment): void {
  const { model } = request
  const route = { ...model.route, ...amendment(model.route) }
  Object.assign(request, { model: Object.assign(Object.create(Object.getPrototypeOf(model)), model, { route }) })
}
