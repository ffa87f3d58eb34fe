// Goes into the binary. It carries a host value to a chunk that does not import the value's own chunk, where a new
// import could close a cycle, or load at start-up what stock loads later.
const values = new Map<string, () => unknown>()

export function provide(id: string, value: () => unknown) {
  values.set(id, value)
}

export function read(id: string, name: string) {
  const value = values.get(id)
  if (value) return value()
  throw new Error(`The host value ${name} was read before its chunk was loaded. Read it where it is used.`)
}
