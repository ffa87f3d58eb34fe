import { Struct } from "effect"
import { SubagentStreamingSetting } from "#core/policy/streaming-setting"

type Load = (model: { readonly settings?: Readonly<Record<string, unknown>> }, ...rest: unknown[]) => unknown

/** opencode hands each setting that it does not know to the provider's package, and some put those in the body. */
export const withoutSetting =
  (theirs: Load): Load =>
  (model, ...rest) =>
    theirs(
      { ...model, settings: model.settings && Struct.omit(model.settings, [SubagentStreamingSetting.KEY]) },
      ...rest,
    )
