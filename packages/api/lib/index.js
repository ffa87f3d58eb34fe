// Generated from ../src/index.ts by `npx vitest run packages/api --update`.
export { isSubagentEvent } from "./event.js";
export { lineageOf } from "./lineage.js";
export { supervised, } from "./plugin.js";
export { Subagent } from "./subagent.js";
