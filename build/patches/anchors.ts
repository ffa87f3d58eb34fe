import { call, literal, text, wrap, type Query, type Seam } from "#patcher/seam"

/** The function that `Effect.fn(name)(...)` makes. */
export const traced = (name: string): Query => literal(name).up("call").up("call")

/** The seam through which a patch adds its nodes to the layer graph. `bridge` exports them as `graph`. */
export const graph = (why: string, bridge: string): Seam => ({
  why,
  at: text("Cycle detected in layer graph").up("function").up("function"),
  edit: wrap(call(bridge, "graph", { makeNode: literal("A layer node requires an Effect Layer").up("function") })),
})
