// Generated from ../src/hooks.ts by `npx vitest run packages/api --update`.
export * as Hooks from "./hooks.js";
import { Effect } from "effect";
export function inTurn(handlers, event, from = 0) {
    for (let index = from; index < handlers.length; index++) {
        const work = handlers[index](event);
        if (work !== Effect.void)
            return Effect.flatMapEager(work, () => inTurn(handlers, event, index + 1));
    }
    return Effect.void;
}
export function make() {
    const handlers = new Map();
    const taps = new Map();
    const hook = (name, handler) => Effect.acquireRelease(Effect.sync(() => void handlers.set(name, [...(handlers.get(name) ?? []), handler])), () => Effect.sync(() => handlers.set(name, handlers.get(name)?.filter((each) => each !== handler) ?? [])));
    const tap = (name, listener) => void taps.set(name, [...(taps.get(name) ?? []), listener]);
    return {
        hook,
        tap,
        trigger: (name, event) => Effect.suspend(() => inTurn(handlers.get(name) ?? [], event)),
        send(name, event) {
            for (const listener of taps.get(name) ?? [])
                listener(event);
        },
    };
}
export function insert(request, { text }, at) {
    const end = at ?? request.messages.findLastIndex((message) => Object(message).role !== "assistant") + 1;
    request.messages = request.messages.toSpliced(end, 0, { role: "user", content: [{ type: "text", text }] });
}
