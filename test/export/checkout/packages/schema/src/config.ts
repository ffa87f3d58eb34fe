import type { Directory, Info as Published } from "published-schema/config.js"
import type { Info } from "./config/experimental.js"

export * from "published-schema/config.js"

export type Entry = { type: "document"; info: Omit<Published, "experimental"> & { experimental?: Info } } | Directory
