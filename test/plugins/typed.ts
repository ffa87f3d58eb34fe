// Compiled in a plugin's project, against the installed package. Each `@ts-expect-error` proves that a type is not `any`.
import { Plugin } from "@opencode/plugin/effect"
import { Effect, Stream } from "effect"
import { lineageOf, Subagent, supervised, type PromiseContext } from "opencode-supervise"

export default Plugin.define({
  id: "typed",
  effect: Effect.fnUntraced(function* (ctx) {
    // @ts-expect-error stock has no such call
    void ctx.session.inbox
    if (!supervised(ctx)) return
    const { id } = yield* ctx.session.create({})
    const copy = yield* ctx.session.fork({ sessionID: id, parentID: id })
    const list = ctx.session.message.list({ sessionID: copy.id })
    yield* Effect.catchTag(list, "InvalidCursorError", (error) => Effect.log(error.message))
    // @ts-expect-error no call fails with this tag
    yield* Effect.catchTag(list, "Session.BusyError", () => Effect.void)
    yield* Stream.runForEach(ctx.rpc(Subagent.Rpc).events.subscribe("state"), (event) =>
      // @ts-expect-error no such state
      Effect.log(lineageOf(event)?.rootSessionID, event.data.state === "sleeping"),
    )
    const recovered = ctx.rpc(Subagent.Rpc).recover({ sessionID: copy.id })
    // @ts-expect-error no such kind
    yield* Effect.map(recovered, ({ parts }) => parts[0]?.kind === "image")
  }, Effect.orDie),
})

export async function promised(ctx: PromiseContext) {
  const { tree } = await ctx.rpc(Subagent.Rpc).snapshot({ sessionID: "ses_a" })
  const forked = await ctx.rpc(Subagent.Rpc).fork({ sessionID: "ses_b", prompt: "Finish." })
  // @ts-expect-error only a model's tool acts as an agent
  await ctx.rpc(Subagent.Rpc).cancel({ sessionIDs: [forked.source.sessionID], by: "agent" })
  // @ts-expect-error no such delivery
  await ctx.session.inbox.update({ sessionID: tree.rootSessionID, inboxID: "msg_a", delivery: "now" })
}
