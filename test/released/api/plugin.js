// As released in commit 00b81f4. It stays as it is.
export function supervised(ctx) {
    return "inbox" in ctx.session && "fork" in ctx.session && "message" in ctx.session;
}
