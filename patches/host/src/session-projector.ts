export * as SessionProjector from "./session-projector.js"

import { globalNode } from "./app-node.js"

export const node = globalNode({ key: "session-projector" })
