/** Reads a tool's input or an ask's metadata, which nothing has validated. */
export function fields(value: unknown) {
  const get = (key: string): unknown => (typeof value === "object" && value ? Reflect.get(value, key) : undefined)
  return {
    text: (key: string) => [get(key)].find((each): each is string => typeof each === "string" && each.trim() !== ""),
    texts: (key: string) => [get(key)].flat().filter((each): each is string => typeof each === "string" && each !== ""),
    items: (key: string): unknown[] => [get(key) ?? []].flat(),
    number: (key: string) => Number(get(key)) || 0,
    flag: (key: string) => String(get(key)) === "true",
  }
}
