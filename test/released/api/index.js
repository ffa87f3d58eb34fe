// As released in commit 00b81f4. It stays as it is.
export { isSubagentEvent } from "./event.js";
export { lineageOf } from "./lineage.js";
export { supervised, } from "./plugin.js";
export { Subagent } from "./subagent.js";
