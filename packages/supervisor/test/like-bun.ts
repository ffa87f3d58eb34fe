// The supervisor runs on Bun, which has this. Node 20 does not.
Map.groupBy ??= (items, keyOf) =>
  [...items].reduce((groups, item) => groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]), new Map())
