// A plugin as it could be written for the released commit 00b81f4. It stays as it is.
import { isSubagentEvent, lineageOf, Subagent, supervised } from "opencode-supervise"

const anything = { "~standard": { version: 1, vendor: "test", validate: (value) => ({ value }) } }
const method = { input: anything, output: anything }

export default {
  id: "released",
  async setup(ctx) {
    const subagents = ctx.rpc(Subagent.Rpc)
    const seen = { supervised: supervised(ctx), linked: [], state: [], tree: [], roots: [] }
    for (const name of ["linked", "state", "tree"]) subagents.events.on(name, (event) => void seen[name].push(event.id))
    void (async () => {
      for await (const event of ctx.event.subscribe())
        if (isSubagentEvent(event, "state")) seen.roots.push(lineageOf(event)?.rootSessionID)
    })()

    await ctx.rpc.register(
      { id: "released", methods: { seen: method, snapshot: method, salvage: method }, events: {} },
      {
        seen: async () => seen,
        snapshot: (input) => subagents.snapshot(input),
        async salvage({ sessionID, parentID }) {
          const queued = await ctx.session.inbox.list({ sessionID })
          for (const item of queued) await ctx.session.inbox.cancel({ sessionID, inboxID: item.id })
          await ctx.session.interrupt({ sessionID })
          await ctx.session.wait({ sessionID })
          const messages = await ctx.session.message.list({ sessionID })
          const copy = await ctx.session.fork({ sessionID, parentID })
          return { dropped: queued.length, history: JSON.stringify(messages), copyID: copy.id }
        },
      },
    )
  },
}
