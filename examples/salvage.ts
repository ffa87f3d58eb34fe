// Copy to .opencode/plugins/salvage.ts.
import { Plugin } from "@opencode/plugin"
import { Schema } from "effect"
import { supervised, type PromiseContext } from "opencode-supervise"

async function written(session: PromiseContext["session"], sessionID: string, cursor?: string): Promise<string[]> {
  const page = await session.message.list({ sessionID, ...(cursor ? { cursor } : { order: "asc" }) })
  const parts = page.data.flatMap((message) => (message.type === "assistant" ? message.content : []))
  const texts = parts.flatMap((part) => (part.type === "text" ? part.text : []))
  return page.cursor.next ? [...texts, ...(await written(session, sessionID, page.cursor.next))] : texts
}

async function salvage(session: PromiseContext["session"], parentID: string, sessionID: string) {
  if ((await session.get({ sessionID })).parentID !== parentID) return `${sessionID} is not a child of this session.`
  const unread = (await session.inbox.list({ sessionID })).filter((item) => item.type === "user")
  for (const item of unread) await session.inbox.cancel({ sessionID, inboxID: item.id })
  // The text of a hung step is stored only once that step has ended.
  if (sessionID in (await session.active())) await session.interrupt({ sessionID })
  await session.wait({ sessionID })
  const copy = await session.fork({ sessionID, parentID })
  return [
    `Continue with subagent({ sessionID: "${copy.id}" }), a copy of the child.`,
    ...unread.map((item) => `It never read: ${item.payload.text}`),
    "It wrote:",
    ...(await written(session, sessionID)),
  ].join("\n")
}

export default Plugin.define({
  id: "salvage",
  async setup(ctx) {
    if (!supervised(ctx)) return
    await ctx.tool.transform((tools) =>
      tools.add({
        name: "salvage",
        description: "Stops a stuck subagent, and gives what it wrote and a copy to continue from.",
        input: Schema.Struct({ sessionID: Schema.String }),
        options: { codemode: false },
        execute: async (input, call) => ({ content: await salvage(ctx.session, call.sessionID, input.sessionID) }),
      }),
    )
  },
})
