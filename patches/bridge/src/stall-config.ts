import { SubagentSettings } from "#core/policy/settings"
import { SubagentStallTimeout } from "#core/policy/stall-timeout"
import type { ConfigEntry } from "#api/powers"
import { SubagentConfigFile } from "./config-file"

type Latest = (entries: readonly ConfigEntry[], key: string) => unknown
type Normalize = (input: Record<string, unknown>, output: Record<string, unknown>, ...rest: unknown[]) => void

export const fields = () => ({
  subagent_stall_timeout: SubagentStallTimeout.Field,
  subagent_supervision: SubagentSettings.Field,
})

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
