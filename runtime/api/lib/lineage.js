// Generated from ../src/lineage.ts by `npx vitest run runtime/api --update`.
export const lineageOf = (event) => event.metadata?.lineage;
