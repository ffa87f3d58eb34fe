// As released in commit 00b81f4. It stays as it is.
export const isSubagentEvent = (event, name) => event.type === `rpc.subagent.${name}`;
