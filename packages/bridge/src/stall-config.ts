import { SubagentConfigFile } from "#core/subagent/policy/config-file"
import { SubagentSettings } from "#core/subagent/policy/settings"
import { SubagentStallTimeout } from "#core/subagent/policy/stall-timeout"
import type { Config } from "#host/config"

type Latest = (entries: readonly Config.Entry[], key: string) => unknown
type Normalize = (input: Record<string, unknown>, output: Record<string, unknown>, ...rest: unknown[]) => void

export const field = (): typeof SubagentStallTimeout.Field => SubagentStallTimeout.Field

export const supervision = (): typeof SubagentSettings.Field => SubagentSettings.Field

export const latest =
  (theirs: Latest): Latest =>
  (entries, key) =>
    theirs(key === "experimental" ? SubagentSettings.others(entries) : entries, key)

export const normalizer =
  (theirs: Normalize): Normalize =>
  (...args) => {
    theirs(...args)
    SubagentSettings.normalize(args[0], args[1])
  }

export const loader = <Info>(
  theirs: SubagentConfigFile.Load<Info>,
  host: { readonly parse: SubagentConfigFile.Parse },
): SubagentConfigFile.Load<Info> => SubagentConfigFile.reporting(theirs, (...args) => host.parse(...args))
