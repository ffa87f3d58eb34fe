import { definition } from "./rpc"

// The same plugin in each flavour. Over its RPC, a test makes calls with the plugin's `ctx` and reads its events.
const shared = (id) => `
  import { Subagent } from "opencode-supervise"
  const definition = ${definition(id, ["call", "seen"])}
  const seen = { events: [], trees: [] }
  const find = (ctx, path) =>
    path.split(".").reduce((part, name) => part[name], { ...ctx.session, snapshot: ctx.rpc(Subagent.Rpc).snapshot, rpc: ctx.rpc(Subagent.Rpc) })
  const failure = (error) => ({ error: error._tag ?? error.type, message: error.message })`

const promise = `${shared("promise")}
  export default {
    id: "promise",
    async setup(ctx) {
      void (async () => { for await (const event of ctx.event.subscribe()) seen.events.push(event) })()
      ctx.rpc(Subagent.Rpc).events.on("tree", (event) => void seen.trees.push(event.data))
      await ctx.rpc.register(definition, {
        seen: async () => JSON.stringify(seen),
        call: ({ path, input }) => find(ctx, path)(input).then((value) => ({ value }), failure).then(JSON.stringify),
      })
    },
  }`

const effect = `${shared("effect")}
  import { DateTime, Effect, Stream } from "effect"
  const json = (value) =>
    JSON.stringify(value, function (key, part) { return DateTime.isDateTime(this[key]) ? DateTime.toEpochMillis(this[key]) : part })
  const each = (stream, use) =>
    Effect.forkScoped(Stream.runForEach(stream, (item) => Effect.sync(() => use(item))), { startImmediately: true })
  export default {
    id: "effect",
    effect: Effect.fnUntraced(function* (ctx) {
      yield* each(ctx.event.subscribe(), (event) => seen.events.push(event))
      yield* each(ctx.rpc(Subagent.Rpc).events.subscribe("tree"), (event) => seen.trees.push(event.data))
      yield* ctx.rpc.register(definition, {
        seen: () => Effect.sync(() => json(seen)),
        call: ({ path, input }) =>
          find(ctx, path)(input).pipe(Effect.match({ onSuccess: (value) => ({ value }), onFailure: failure }), Effect.map(json)),
      })
    }),
  }`

export const flavours = ["promise", "effect"]

export const probeFiles = { ".opencode/plugins/promise.js": promise, ".opencode/plugins/effect.js": effect }

export function probe(lab, flavour) {
  const ask = async (method, input) => JSON.parse(await lab.http.rpc(flavour, method, input))
  const attempt = (path, input) => ask("call", { path, input })
  return {
    /** Gives `{ value }`, or `{ error, message }` with the error's tag. */
    attempt,
    seen: () => ask("seen", {}),
    async call(path, input) {
      const result = await attempt(path, input)
      if (result.error) throw new Error(`${path} failed: ${result.error} ${result.message}`)
      return result.value
    },
  }
}
