// Generated from ../src/plugin.ts by `npx vitest run packages/api --update`.
export function supervised(ctx) {
    return "inbox" in ctx.session && "fork" in ctx.session && "message" in ctx.session;
}
