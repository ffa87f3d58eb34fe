export * as SubagentModels from "./models.js"

import type { Model as ModelSchema } from "@opencode/schema/model"
import { Effect } from "effect"
import { Host } from "../host/host.js"
import { SubagentText } from "../text.js"
import { refuse } from "./actor.js"

const LISTED = 10

/** Lists the available models. Those of the wanted provider come first, since the name was most likely mistyped. */
function choices(models: readonly ModelSchema.Info[], wanted: string): string {
  const near = (model: ModelSchema.Info) => Number(wanted.startsWith(`${model.providerID}/`) || wanted === model.id)
  const names = models.toSorted((a, b) => near(b) - near(a)).map(SubagentText.modelName)
  const more = names.length > LISTED ? [`and ${names.length - LISTED} more`] : []
  return names.length === 0 ? "No model is." : `These are: ${[...names.slice(0, LISTED), ...more].join(", ")}.`
}

export const make = Effect.gen(function* () {
  const ctx = yield* Host.Location

  return {
    /** Takes a name as the `subagent` tool does. A model that the user's policies forbid is not available. */
    resolve: Effect.fn("SubagentModels.resolve")(function* (name: string) {
      const invalid = (why: string) => refuse("invalid", `Model ${SubagentText.quote(name, 120)} ${why}`)
      const available = (yield* Effect.orDie(ctx.model.list())).data
      const [, providerID, id, wanted] = /^([^/#]+)\/([^#]+)(?:#([^#]+))?$/.exec(name) ?? []
      if (id === undefined)
        return yield* invalid(
          `is not written as providerID/modelID, so it is not available. ${choices(available, name)}`,
        )
      const model = available.find((each) => each.providerID === providerID && each.id === id)
      if (!model) return yield* invalid(`is not available. ${choices(available, name)}`)
      const variants = model.variants.map((variant) => variant.id)
      const variant = variants.find((each) => each === wanted)
      const ref: ModelSchema.Ref = { providerID: model.providerID, id: model.id, ...(variant && { variant }) }
      if (variant === wanted) return ref
      const others = variants.length > 0 ? `, or use one of: ${variants.join(", ")}` : ""
      return yield* invalid(
        `names a variant that ${SubagentText.modelName(model)} does not have. Leave it out${others}.`,
      )
    }),
  }
})
