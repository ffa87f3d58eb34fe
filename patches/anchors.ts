import { literal, type Query } from "#patcher/seam"

/** The function that `Effect.fn(name)(...)` makes. */
export const traced = (name: string): Query => literal(name).up("call").up("call")
