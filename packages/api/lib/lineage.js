// Generated from ../src/lineage.ts by `npx vitest run packages/api --update`.
export const lineageOf = (event) => event.metadata?.lineage;
