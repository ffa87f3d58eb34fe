// What Node 20 lacks. The build puts these in the place of the built-in functions, in our code and in the client's.

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item, index: number) => Key) {
  const groups = new Map<Key, Item[]>()
  Array.from(items).forEach((item, index) => {
    const key = keyOf(item, index)
    if (!groups.get(key)?.push(item)) groups.set(key, [item])
  })
  return groups
}

export function withResolvers<Value>() {
  const resolvers = {}
  const promise = new Promise<Value>((resolve, reject) => Object.assign(resolvers, { resolve, reject }))
  return { promise, ...resolvers }
}
