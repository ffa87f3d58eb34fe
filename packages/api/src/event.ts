import type { Subagent } from "./subagent.js"

type Events = typeof Subagent.Rpc.events

/** Picks one of the `subagent` RPC's events out of the whole stream, where their `data` has no type. */
export const isSubagentEvent = <Event extends { readonly type: string }, Name extends keyof Events>(
  event: Event,
  name: Name,
): event is Event & { readonly type: `rpc.subagent.${Name}`; readonly data: Events[Name]["schema"]["Type"] } =>
  event.type === `rpc.subagent.${name}`
