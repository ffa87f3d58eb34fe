import { literal, type Query } from "#patcher/seam"

/** The function that `Effect.fn(name)(...)` makes. */
export const traced = (name: string): Query => literal(name).up("call").up("call")

/** The `{ service, layer, deps }` from which the node of a service is made. */
export const node = (service: string): Query =>
  literal(`@opencode/${service}`).up("class").uses().parent().parent().having("service", "layer", "deps")
