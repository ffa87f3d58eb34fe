import type { Info } from "./config/experimental.js"

export type Entry = { type: "document"; info: { experimental?: Info } } | { type: "directory" }
