// Generated from ../src/event.ts by `npx vitest run packages/api --update`.
export const isSubagentEvent = (event, name) => event.type === `rpc.subagent.${name}`;
