export { isSubagentEvent } from "./event.js"
export { lineageOf, type Lineage, type SessionStatus, type SessionStatusData } from "./lineage.js"
export {
  supervised,
  type EffectContext,
  type EffectSessionDomain,
  type PromiseContext,
  type PromiseSessionDomain,
  type SessionError,
} from "./plugin.js"
export { Subagent } from "./subagent.js"
