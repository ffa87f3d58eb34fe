export * as Form from "./form.js"

import type { Form as FormSchema } from "@opencode/schema/form"
import { Context, type Effect } from "effect"
import { locationNode } from "./app-node.js"

export type Info = FormSchema.Info

export interface Interface {
  /** The open forms. */
  readonly list: (filter?: object) => Effect.Effect<ReadonlyArray<Info>>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Form") {}

export const node = locationNode(Service)
