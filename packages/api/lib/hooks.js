// Generated from ../src/hooks.ts by `npx vitest run packages/api --update`.
export * as Hooks from "./hooks.js";
import { Effect } from "effect";
export function make() {
    const handlers = new Map();
    const taps = new Map();
    const hook = (name, handler) => Effect.acquireRelease(Effect.sync(() => void handlers.set(name, [...(handlers.get(name) ?? []), handler])), () => Effect.sync(() => handlers.set(name, handlers.get(name)?.filter((each) => each !== handler) ?? [])));
    const tap = (name, listener) => void taps.set(name, [...(taps.get(name) ?? []), listener]);
    return {
        hook,
        tap,
        trigger(name, event) {
            const all = handlers.get(name) ?? [];
            const call = (handler) => handler(event);
            return all.length === 1 && all[0] ? call(all[0]) : Effect.forEach(all, call, { discard: true });
        },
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
