import type { Query } from "./query"

export { literal, member, property, site, text, version, type Query } from "./query"

/** One concern. Its seams are applied all together or not at all. */
export interface Patch {
  /** The name of its folder in patches. */
  readonly name: string
  readonly seams: readonly Seam[]
}

/** One edit of the release, which only calls our code. */
export interface Seam {
  /** Names the seam in reports. */
  readonly why: string
  /** Must match exactly one node. */
  readonly at: Query
  readonly edit: Edit
}

/** A call of one of our exports. Its last argument is an object with the host's values, each read when it is used. */
export interface Call {
  /** As our own code would import it: `#package/file`. */
  readonly module: string
  readonly name: string
  /**
   * Each query must match exactly one literal or variable, or the class, function or value that a variable stands for.
   * It arrives as a getter: read it where it is used, since it may be declared further down or in a chunk that loads later.
   */
  readonly host: Readonly<Record<string, Query>>
}

export type Edit =
  | { readonly type: "wrap" | "append" | "spread"; readonly call: Call }
  | { readonly type: "property"; readonly call: Call; readonly key: string }
  | { readonly type: "before" | "after"; readonly call: Call; readonly operator?: Operator }

type Operator = "yield*" | "await"

export function call(module: string, name: string, host: Call["host"] = {}): Call {
  return { module, name, host }
}

/** Replaces an expression or a declared function with `ours(original, host)`. Later seams wrap earlier ones. */
export function wrap(ours: Call): Edit {
  return { type: "wrap", call: ours }
}

/** Adds `ours(host)` to the end of an array literal. */
export function append(ours: Call): Edit {
  return { type: "append", call: ours }
}

/** Adds `key: ours(host)` to an object literal that does not have that key. */
export function addProperty(key: string, ours: Call): Edit {
  return { type: "property", call: ours, key }
}

/** Adds `...ours(host)` to the end of an object or array literal. */
export function spread(ours: Call): Edit {
  return { type: "spread", call: ours }
}

/** Runs `ours(host)` before the statement that the match is in. */
export function before(ours: Call, operator?: Operator): Edit {
  return { type: "before", call: ours, operator }
}

/** Runs `ours(host)` after the statement that the match is in. */
export function after(ours: Call, operator?: Operator): Edit {
  return { type: "after", call: ours, operator }
}
