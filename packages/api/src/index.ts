export { lineageOf, type Lineage, type SessionStatus, type SessionStatusData } from "./lineage.js"
export {
  supervised,
  type EffectContext,
  type EffectSessionDomain,
  type PromiseContext,
  type PromiseSessionDomain,
} from "./plugin.js"
export { Subagent } from "./subagent.js"
