/** The source of an RPC definition that takes and gives anything, for a plugin that a test drives. */
export const definition = (id, methods, events = []) => `(() => {
  const anything = { "~standard": { version: 1, vendor: "test", validate: (value) => ({ value }) } }
  const each = (names, value) => Object.fromEntries(names.map((name) => [name, value]))
  return {
    id: "${id}",
    methods: each(${JSON.stringify(methods)}, { input: anything, output: anything }),
    events: each(${JSON.stringify(events)}, { schema: anything }),
  }
})()`

/** A plugin whose method `emit` publishes the event `news`. `data` is the source of that event's data. */
export const emitter = (id, data = "input") => `export default {
  id: "${id}",
  async setup(ctx) {
    const registration = await ctx.rpc.register(${definition(id, ["emit"], ["news"])}, {
      emit: (input) => registration.events.emit("news", ${data}).then(() => "sent"),
    })
  },
}`
