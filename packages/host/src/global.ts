export * as Global from "./global.js"

import { Context } from "effect"
import { globalNode } from "./app-node.js"

export interface Interface {
  /** The folder in which opencode keeps its data. */
  readonly data: string
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Global") {}

export const node = globalNode(Service)
