import { mapSpecifiers } from "./imports"

/** Makes a vitest file one for `bun test`. It must keep to the API that both have. */
export function forBun(path: string, text: string) {
  // Upstream type-checks its tests, and ours have no annotations.
  return `// @ts-nocheck\n${mapSpecifiers(path, text, (name) => (name === "vitest" ? "bun:test" : name))}`
}
