// Generated from ../src/powers.ts by `npx vitest run packages/api --update`.
export {};
