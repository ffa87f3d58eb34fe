type Layered = { readonly type: "document"; readonly info: Record<string, unknown> } | { readonly type: "directory" }

export function latest(entries: readonly Layered[], key: string) {
  return entries.findLast((each) => "info" in each && key in each.info)
}
