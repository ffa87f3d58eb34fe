/** The part of `drizzle-orm` that our queries use. */
export interface Column<Value> {
  readonly _: { readonly data: Value }
}

export interface SQL {
  readonly queryChunks: readonly unknown[]
}

export let eq: <Value>(column: Column<Value>, value: NoInfer<NonNullable<Value>>) => SQL

/** The binary calls this to hand over its own `eq`. Exported code imports `drizzle-orm` instead. */
export function lend(theirs: typeof eq) {
  eq = theirs
}
